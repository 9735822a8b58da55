#include "preload/torch/shapes.h"

#include "preload/core/sys.h"

// In words. A TensorImpl has these in a row: the number of dimensions, five sizes and five strides, the
// storage offset, the number of elements, and the dtype. Where the row starts is learned. Every guess lies
// within it.
enum { OFFSET = 11, ELEMENTS = 12, DTYPE = 13, FIRST_GUESS = 5, LAST_GUESS = 9, LEAST_WITNESS = 64 };

static size_t row;

static bool sizes_multiply(const uint64_t *words)
{
    uint64_t elements = 1;
    for (size_t i = 0; words[0] <= MOST_SHAPE_DIMENSIONS && i < words[0]; i++)
        elements *= words[1 + i];
    return words[0] <= MOST_SHAPE_DIMENSIONS && elements == words[ELEMENTS];
}

struct shape shape_of(const void *tensor, uint64_t *offset)
{
    const uint64_t *words = tensor;
    for (size_t guess = FIRST_GUESS; !LOAD(row) && guess <= LAST_GUESS; guess++)
        if (words[guess + ELEMENTS] >= LEAST_WITNESS && sizes_multiply(words + guess))
            STORE(row, guess);
    struct shape shape = {0};
    size_t start = LOAD(row);
    words += start;
    *offset = start ? words[OFFSET] : 0;
    if (!start)
        return shape;
    // More dimensions than fit are kept elsewhere, and count as one.
    bool is_inline = sizes_multiply(words);
    shape = (struct shape){(uint16_t)words[DTYPE] + 1U, is_inline ? words[0] : 1, {words[ELEMENTS]}};
    for (size_t i = 0; is_inline && i < shape.dimensions && i < MOST_SHAPE_DIMENSIONS; i++)
        shape.sizes[i] = words[1 + i];
    shape.dimensions = shape.dimensions <= MOST_SHAPE_DIMENSIONS ? shape.dimensions : 0;
    return shape;
}
