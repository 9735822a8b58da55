#include "preload/cuda/arrays.h"

// Ranges of CUarray_format. Most formats imply their channels.
static const struct {
    uint8_t first, last, bits, per_channel;
} formats[] = {
    {0x01, 0x01, 8, 1},  {0x02, 0x02, 16, 1}, {0x03, 0x03, 32, 1}, // unsigned
    {0x08, 0x08, 8, 1},  {0x09, 0x09, 16, 1}, {0x0a, 0x0a, 32, 1}, // signed
    {0x10, 0x10, 16, 1}, {0x20, 0x20, 32, 1},                      // half, float
    {0xc0, 0xc2, 8, 1},  {0xc3, 0xc5, 16, 1},                      // unsigned, normalised
    {0xc6, 0xc8, 8, 1},  {0xc9, 0xcb, 16, 1},                      // signed, normalised
    {0x91, 0x92, 4, 0},  {0x97, 0x98, 4, 0},                       // BC1, BC4
    {0x93, 0x96, 8, 0},  {0x99, 0x9e, 8, 0},                       // the other block compressions
    {0xb0, 0xb0, 12, 0}, {0x9f, 0xa1, 24, 0},                      // NV12; P010, P016
    {0x50, 0x50, 32, 0},                                           // 10, 10, 10 and 2 bits
};

static uint64_t texel_bits(const struct array_3d *array)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (formats[i].first <= array->format && array->format <= formats[i].last)
            return (uint64_t)formats[i].bits * (formats[i].per_channel ? array->channels : 1);
    return 8; // the other video formats take at least this
}

static size_t at_least_one(size_t extent)
{
    return extent ? extent : 1;
}

uint64_t array_size(struct array_3d array, unsigned levels)
{
    // These get their memory from cuMemCreate.
    if (array.flags & (ARRAY_SPARSE | ARRAY_DEFERRED_MAPPING))
        return 0;
    unsigned depth_shrinks = !(array.flags & (ARRAY_LAYERED | ARRAY_CUBEMAP));
    uint64_t texels = 0;
    for (size_t level = 0; level < at_least_one(levels); level++) {
        texels += at_least_one(array.width) * at_least_one(array.height) * at_least_one(array.depth);
        // The driver stops at one texel, however many levels were asked for.
        if (array.width <= 1 && array.height <= 1 && (array.depth <= 1 || !depth_shrinks))
            break;
        array.width /= 2;
        array.height /= 2;
        array.depth >>= depth_shrinks;
    }
    return (texels * texel_bits(&array) + 7) / 8;
}
