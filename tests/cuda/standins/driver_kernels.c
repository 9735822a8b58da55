// Lazy loading: the driver keeps a kernel's code in host memory from its first launch on.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/standins/idle.h"

enum { MOST_KERNELS = 1024, KERNEL_BYTES = 128 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const void *function;
    void *volatile code;
} kernels[MOST_KERNELS];

PUBLIC int cuLaunchKernel(const void *function)
{
    pthread_mutex_lock(&lock);
    size_t place = 0;
    while (place < MOST_KERNELS && kernels[place].code && kernels[place].function != function)
        place++;
    if (place < MOST_KERNELS && !kernels[place].code) {
        kernels[place].function = function;
        kernels[place].code = memset(malloc(KERNEL_BYTES), 1, KERNEL_BYTES);
    }
    pthread_mutex_unlock(&lock);
    return 0;
}
