// Memory that is given back all at once. It starts zeroed. Running out ends the program with exit status 2.
#pragma once

#include <stddef.h>

// Empty when zero. It must not move while it holds anything.
struct pool {
    struct pool_block *first;
};

void *pool_alloc(struct pool *pool, size_t count, size_t size);

// `items` may be null, or come from this pool. What is added is zeroed.
void *pool_resize(struct pool *pool, void *items, size_t count, size_t size) __attribute__((returns_nonnull));

char *pool_copy(struct pool *pool, const void *bytes, size_t length);
char *pool_format(struct pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));
void pool_release(struct pool *pool);

// Hands all that `from` has to `to`, which forgets what it had.
void pool_move(struct pool *to, struct pool *from);

#define POOL_NEW(pool, type, count) ((type *)pool_alloc(pool, count, sizeof(type)))

// A growing array; empty when zero.
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

// NOLINTBEGIN(bugprone-sizeof-expression)
#define LIST_ADD(pool, list, ...)                                                                            \
    (!(list).items || (list).count == (list).capacity                                                        \
         ? (void)((list).items = pool_resize(pool, (list).items, (list).capacity += (list).capacity / 2 + 8, \
                                             sizeof *(list).items))                                          \
         : (void)0,                                                                                          \
     (list).items[(list).count++] = __VA_ARGS__)

#define LIST_SORT(list, compare)                                                                             \
    ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)
// NOLINTEND(bugprone-sizeof-expression)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// For qsort: larger values first.
#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))
