// cuBLASLt's cache of heuristics: an entry in host memory for each shape. The descriptors are the real
// library's, which makes them without a GPU.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/standins/idle.h"

enum { CAPACITY = 8192, ENTRY_BYTES = 8 << 10 };

struct layout {
    uint64_t opaque[8];
};

static struct layout *cache[CAPACITY];

DOES_NOTHING(cublasLtMatmul)

PUBLIC int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
                                          const struct layout *result, void *preference, int wanted,
                                          void *algorithms, int *count)
{
    size_t place = 0;
    while (place < CAPACITY && cache[place] && memcmp(cache[place], result, sizeof *result) != 0)
        place++;
    if (place < CAPACITY && !cache[place]) {
        cache[place] = calloc(1, ENTRY_BYTES);
        *cache[place] = *result;
    }
    *count = 1;
    return 0;
}
