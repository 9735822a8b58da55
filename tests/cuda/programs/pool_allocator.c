// The custom functions of a torch.cuda.MemPool. The runtime is the one that PyTorch has loaded.
#include <stddef.h>

int cudaMalloc(void **address, size_t size);
int cudaFree(void *address);

void *pool_allocate(size_t size)
{
    void *address;
    return cudaMalloc(&address, size) == 0 ? address : NULL;
}

void pool_free(void *address)
{
    cudaFree(address);
}
