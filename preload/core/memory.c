#include "preload/core/memory.h"

#include "preload/core/lock.h"

#include <sys/mman.h>

enum { CHUNK = 256 * 1024 };

struct chunk {
    struct chunk *previous;
    size_t size;
};

static struct {
    struct lock lock;
    struct chunk *last;
    char *next;
    size_t left, kept;
} arena;

static int64_t in_use;

void memory_count(int64_t bytes)
{
    __atomic_add_fetch(&in_use, bytes, __ATOMIC_RELAXED);
}

int64_t memory_in_use(void)
{
    return LOAD(in_use);
}

void *memory_map(size_t size)
{
    long start =
        SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (start < 0)
        return NULL;
    SYS(SYS_madvise, start, size, MADV_DONTDUMP); // which is also how a census knows it
    memory_count((int64_t)size);
    return (void *)start;
}

void memory_unmap(void *start, size_t size)
{
    if (start && !SYS(SYS_munmap, start, size))
        memory_count(-(int64_t)size);
}

void *memory_remap(void *start, size_t old_size, size_t new_size)
{
    if (!start)
        return memory_map(new_size);
    long moved = SYS(SYS_mremap, start, old_size, new_size, MREMAP_MAYMOVE);
    if (moved < 0)
        return NULL;
    memory_count((int64_t)new_size - (int64_t)old_size);
    return (void *)moved;
}

bool memory_fit(void **start, size_t *size, size_t needed)
{
    if (needed <= *size)
        return true;
    size_t new_size = (2 * needed + PAGE - 1) & -(size_t)PAGE;
    void *grown = memory_remap(*start, *size, new_size);
    if (grown) {
        *start = grown;
        *size = new_size;
    }
    return grown;
}

void *memory_keep(size_t size)
{
    size = (size + 15) & ~(size_t)15;
    lock_take(&arena.lock);
    if (size > arena.left) {
        size_t room = size > CHUNK - sizeof(struct chunk) ? size : CHUNK - sizeof(struct chunk);
        struct chunk *chunk = memory_map(sizeof *chunk + room);
        if (chunk) {
            *chunk = (struct chunk){arena.last, sizeof *chunk + room};
            arena.last = chunk;
        }
        arena.next = chunk ? (char *)(chunk + 1) : NULL;
        arena.left = chunk ? room : 0;
    }
    char *start = arena.next;
    if (start) {
        arena.next += size;
        arena.left -= size;
        STORE(arena.kept, arena.kept + size);
    }
    lock_drop(&arena.lock);
    return start;
}

size_t memory_kept(void)
{
    return LOAD(arena.kept);
}

void memory_release_kept(void)
{
    while (arena.last) {
        struct chunk *chunk = arena.last;
        arena.last = chunk->previous;
        memory_unmap(chunk, chunk->size);
    }
    memory_after_fork();
}

void memory_after_fork(void)
{
    arena = (__typeof__(arena)){0};
}
