// Usage: unloading GOOD BROKEN. Threads load and unload one library, and fail to load another, while the main
// thread makes the tracer search every loaded object.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

// The tracer exports it, and looks for PyTorch's at each call.
__attribute__((weak)) void
report_failure(long size, long allocated, long reserved,
               short device) __asm__("_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

static atomic_int loaders = 2;

static void *load_again_and_again(void *path)
{
    for (int i = 0; i < 3000; i++) {
        void *library = dlopen(path, RTLD_NOW);
        if (library)
            dlclose(library);
    }
    loaders--;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    for (int i = 0; i < 2 && i + 1 < argc; i++)
        pthread_create(&threads[i], NULL, load_again_and_again, argv[i + 1]);
    while (loaders)
        report_failure(0, 0, 0, 0);
    puts("ok");
    return 0;
}
