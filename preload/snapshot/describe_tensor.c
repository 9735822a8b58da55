// Shapes and dtypes of tensors and NumPy arrays.
#include "preload/snapshot/cpython.h"
#include "preload/snapshot/describe.h"
#include "preload/snapshot/guard.h"
#include "preload/snapshot/maps.h"

// In every version, a TensorImpl has these in a row: the number of dimensions, five sizes and five strides
// (or a pointer to more), the storage offset, the number of elements, and the dtype. Where the row starts is
// learned.
enum { INLINE_SIZES = 5, ELEMENTS = 96, DTYPE = 104, FIRST_GUESS = 40, GUESSES = 12, VOTERS = 512 };

static size_t row;
static unsigned votes[GUESSES];

// Null unless the sizes at that offset multiply to the number of elements.
static const uint64_t *sizes_at(object_id tensor, size_t offset)
{
    uintptr_t start = object_self(tensor) + offset;
    if (start + DTYPE + 2 > object_end(tensor) || FIELD(uint64_t, start, 0) > MOST_DIMENSIONS)
        return NULL;
    size_t dimensions = FIELD(size_t, start, 0);
    uintptr_t sizes = dimensions <= INLINE_SIZES ? start + 8 : FIELD(uintptr_t, start, 8);
    if (dimensions > INLINE_SIZES && !maps_find(sizes))
        return NULL;
    uint64_t elements = 1;
    for (size_t i = 0; i < dimensions; i++)
        elements *= FIELD(uint64_t, sizes, 8 * i);
    return elements == FIELD(uint64_t, start, ELEMENTS) ? (const uint64_t *)sizes : NULL;
}

// A tensor with dimensions and elements is the better witness, as a run of zeros and ones fits anywhere.
static void vote(uintptr_t id)
{
    for (size_t guess = 0; guess < GUESSES; guess++) {
        size_t offset = FIRST_GUESS + 8 * guess;
        if (sizes_at(id, offset))
            votes[guess] += FIELD(uint64_t, object_self(id), offset + ELEMENTS) > 1
                                ? 16
                                : FIELD(uint64_t, object_self(id), offset + ELEMENTS);
    }
}

void describe_tensor_start(void)
{
    for (object_id id = 1, voters = 0; id < addresses.blocks_end && voters < VOTERS; id++)
        if (SORT(id)->class == CLASS_TENSOR)
            voters += guarded(vote, id);
    size_t best = 0;
    for (size_t guess = 1; guess < GUESSES; guess++)
        best = votes[guess] > votes[best] ? guess : best;
    row = votes[best] ? FIRST_GUESS + 8 * best : 0;
}

static void set_shape(struct description *description, const uint64_t *sizes, size_t dimensions)
{
    description->dimensions = dimensions;
    for (size_t i = 0; i < dimensions; i++)
        description->sizes[i] = sizes[i];
    description->flags |= OBJECT_SHAPED;
}

void describe_tensor(object_id tensor, struct description *description)
{
    const uint64_t *sizes = row ? sizes_at(tensor, row) : NULL;
    if (!sizes)
        return;
    description->dtype = FIELD(uint16_t, object_self(tensor), row + DTYPE) + 1U;
    description->viewed = 0;
    set_shape(description, sizes, FIELD(size_t, object_self(tensor), row));
}

uint64_t describe_tensor_elements(object_id tensor)
{
    return row ? FIELD(uint64_t, object_self(tensor), row + ELEMENTS) : 0;
}

// PyArrayObject and the start of its dtype are part of NumPy's stable ABI.
void describe_array(uintptr_t array, struct description *description)
{
    enum { DIMENSIONS = 24, SIZES = 32, DESCRIPTOR = 56, TYPE_NUMBER = 28 };
    // By NumPy's type number: the matching c10::ScalarType + 1, and the size of an element.
    static const uint8_t types[][2] = {{12, 1}, {2, 1},  {1, 1},  {3, 2},   {28, 2},      {4, 4},
                                       {29, 4}, {5, 8},  {30, 8}, {5, 8},   {30, 8},      {7, 4},
                                       {8, 8},  {0, 16}, {10, 8}, {11, 16}, [23] = {6, 2}};
    if (!py_type_is(py_type_of(array), "numpy.ndarray") ||
        PY_FIELD(unsigned, array, DIMENSIONS) > MOST_DIMENSIONS)
        return;
    unsigned number = PY_FIELD(unsigned, PY_FIELD(uintptr_t, array, DESCRIPTOR), TYPE_NUMBER);
    set_shape(description, PY_FIELD(const uint64_t *, array, SIZES), PY_FIELD(unsigned, array, DIMENSIONS));
    description->dtype = number < COUNT_OF(types) ? types[number][0] : 0;
    description->viewed = number < COUNT_OF(types) ? types[number][1] : 0;
    for (size_t i = 0; i < description->dimensions; i++)
        description->viewed *= description->sizes[i];
}
