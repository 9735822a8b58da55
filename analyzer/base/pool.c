#include "analyzer/base/pool.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pool_block {
    struct pool_block *next, **link;
    size_t size;
    max_align_t bytes[];
};

static void *checked(void *memory)
{
    if (!memory) {
        fputs("leaktrace: out of memory\n", stderr);
        exit(2);
    }
    return memory;
}

void *pool_alloc(struct pool *pool, size_t count, size_t size)
{
    return pool_resize(pool, NULL, count, size);
}

void *pool_resize(struct pool *pool, void *items, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size) || size > PTRDIFF_MAX / 2)
        checked(NULL);
    struct pool_block *block = NULL;
    if (items) {
        block = checked(realloc((char *)items - sizeof *block, sizeof *block + size));
        if (size > block->size)
            memset((char *)block->bytes + block->size, 0, size - block->size);
    } else {
        block = checked(calloc(1, sizeof *block + size));
        block->next = pool->first;
        block->link = &pool->first;
    }
    block->size = size;
    *block->link = block;
    if (block->next)
        block->next->link = &block->next;
    return block->bytes;
}

char *pool_copy(struct pool *pool, const void *bytes, size_t length)
{
    char *copy = pool_alloc(pool, length + 1, 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *pool_format(struct pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = pool_copy(pool, checked(length < 0 ? NULL : text), length);
    free(text);
    return copy;
}

void pool_release(struct pool *pool)
{
    for (struct pool_block *block = pool->first, *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
    pool->first = NULL;
}

void pool_move(struct pool *to, struct pool *from)
{
    *to = *from;
    if (to->first)
        to->first->link = &to->first;
    from->first = NULL;
}
