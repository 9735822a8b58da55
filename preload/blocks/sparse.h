// The words for the small blocks in 1 MiB of address space, handed out a cache line at a time. That costs one
// more look-up than a plain array, but a small block between two tensors does not take a page.
#pragma once

#include "preload/core/memory.h"
#include "preload/core/sys.h"

enum {
    LINE_WORDS = 8,
    SPARSE_LINES = 4096,
    SPARE_LINES = 62 // for those lost when two threads race
};

// Empty when zero. Lock-free, since a signal handler may allocate at any point.
struct sparse_words {
    uint16_t line_of[SPARSE_LINES]; // line 0 is none, and stays zero
    uint32_t lines_used;
    _Alignas(64) uint64_t lines[1 + SPARSE_LINES + SPARE_LINES][LINE_WORDS];
};

// Null if its line has never been used.
static inline uint64_t *sparse_find(struct sparse_words *words, size_t index)
{
    size_t line = LOAD(words->line_of[index / LINE_WORDS]);
    return line ? &words->lines[line][index % LINE_WORDS] : NULL;
}

// Null if there is no room.
static inline uint64_t *sparse_ensure(struct sparse_words *words, size_t index)
{
    uint64_t *word = sparse_find(words, index);
    uint32_t made = word ? 0 : __atomic_add_fetch(&words->lines_used, 1, __ATOMIC_RELAXED);
    if (word || made >= COUNT_OF(words->lines))
        return word;
    if (made % (SMALL_PAGE / sizeof *words->lines) == 1)
        memory_count(SMALL_PAGE);
    uint16_t none = 0;
    if (!__atomic_compare_exchange_n(&words->line_of[index / LINE_WORDS], &none, made, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        __atomic_compare_exchange_n(&words->lines_used, &made, made - 1, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    return sparse_find(words, index);
}
