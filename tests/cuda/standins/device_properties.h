// The fields of CUDA 13's cudaDeviceProp that PyTorch needs. tests/cuda/declarations.c checks the layout.
#pragma once

#include <stddef.h>

struct device_properties {
    char name[256], unused_identity[32];
    size_t memory, shared_per_block;
    int registers_per_block, warp;
    size_t pitch;
    int threads_per_block, block_limits[3], grid_limits[3];
    size_t constant_memory;
    int major, minor;
    char unused_alignments[16];
    int processors;
    char unused_textures[216];
    int threads_per_processor;
    char unused_features[400];
};
