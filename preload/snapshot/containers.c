#include "preload/snapshot/containers.h"

#include "preload/core/log.h"
#include "preload/core/peek.h"
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/output.h"

#include <sys/mman.h>

enum { MOST_FOLLOWED = 32, FULLEST = 4, LEAST_LENGTH = 8 };
enum { LOG_ALL_EVERY = 16 }; // samples. In between, only changes are logged

struct container {
    uintptr_t address, type;
    uint64_t length; // in the snapshot
    uint32_t number, length_at, fillings;
};

struct containers {
    uint32_t snapshot; // 0 until its copy has written the rest
    uint32_t count;
    struct container all[MOST_FOLLOWED]; // by their fillings
};

static struct containers *shared; // with the copies
static struct containers chosen;  // in a copy
static uint32_t emptied_after;    // a snapshot

void containers_prepare(void)
{
    long page =
        shared ? 0 : SYS(SYS_mmap, 0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (page > 0)
        RELEASE(shared, (struct containers *)page);
}

bool containers_are_at(uintptr_t address)
{
    return address == (uintptr_t)shared;
}

void containers_offer(uint32_t number, uintptr_t address, uint32_t length_at, uint32_t fillings)
{
    uint32_t at = chosen.count;
    while (at && chosen.all[at - 1].fillings < fillings)
        at--;
    if (at == MOST_FOLLOWED)
        return;
    chosen.count += chosen.count < MOST_FOLLOWED;
    memmove(chosen.all + at + 1, chosen.all + at, (chosen.count - 1 - at) * sizeof *chosen.all);
    chosen.all[at] = (struct container){
        address, (uintptr_t)py_type_of(address), FIELD(uint64_t, address, length_at), number, length_at,
        fillings};
}

void containers_write(void)
{
    static struct encoder record;
    for (const struct container *each = chosen.all; each < chosen.all + chosen.count; each++) {
        encode_number(&record, each->number);
        encode_number(&record, each->address);
    }
    output_record(&record, RECORD_CONTAINERS);
}

void containers_publish(uint32_t snapshot)
{
    if (!shared)
        return;
    STORE(shared->snapshot, 0);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(shared->all, chosen.all, sizeof chosen.all);
    shared->count = chosen.count;
    RELEASE(shared->snapshot, snapshot);
}

// One that has died may be unmapped, or be something else by now.
static uint64_t length_of(int memory, const struct container *container)
{
    uintptr_t start[8];
    peek(memory, container->address, start, container->length_at + sizeof *start);
    uint64_t length = start[container->length_at / sizeof *start];
    return (uintptr_t)py_type_of((uintptr_t)start) == container->type && length <= UINT32_MAX ? length : 0;
}

bool containers_log(void)
{
    static struct containers now;
    static uint64_t logged[MOST_FOLLOWED], calls;
    struct containers *from = ACQUIRE(shared);
    uint32_t snapshot = from ? ACQUIRE(from->snapshot) : 0;
    if (!snapshot || !log_has_spare_room())
        return false;
    calls = now.snapshot == snapshot ? calls + 1 : 0;
    now = *from;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    int memory = now.count && LOAD(from->snapshot) == snapshot ? peek_open() : -1;
    if (memory < 0)
        return false;
    bool was_emptied = false;
    for (const struct container *each = now.all; each < now.all + now.count; each++) {
        uint64_t length = length_of(memory, each);
        was_emptied |= each < now.all + FULLEST && each->length >= LEAST_LENGTH && 2 * length < each->length;
        if (length == logged[each - now.all] && calls % LOG_ALL_EVERY)
            continue;
        encode_number(&log_record, each->address);
        encode_number(&log_record, logged[each - now.all] = length);
    }
    SYS(SYS_close, memory);
    if (log_record.length)
        log_append(RECORD_LENGTHS);
    was_emptied &= emptied_after != snapshot;
    emptied_after = was_emptied ? snapshot : emptied_after;
    return was_emptied;
}

void containers_after_fork(void)
{
    shared = NULL;
    emptied_after = 0;
}
