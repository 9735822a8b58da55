// look_ups LIBRARY... prints what dlsym finds, so that a traced run can be compared with an untraced one.
// Built with -DLAYER=N it is one of those libraries, which passes calls on with RTLD_NEXT.
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#ifdef LAYER
// Begins like a driver function, so that it takes the slower way through the wrapper.
int cu_layers(void)
{
    int (*next)(void) = dlsym(RTLD_NEXT, "cu_layers");
    return next == cu_layers ? -1 : LAYER + 10 * (next ? next() : 0);
}

int finds_itself(void)
{
    return dlsym(RTLD_DEFAULT, "finds_itself") != NULL;
}
#else
static void show(const char *scope, void *handle, const char *symbol)
{
    errno = EDOM;
    void *found = dlsym(handle, symbol);
    int errno_kept = errno == EDOM;
    const char *error = dlerror();
    Dl_info place = {0};
    if (found)
        dladdr(found, &place);
    printf("%s %s: %s, errno %s, %s\n", scope, symbol, found ? place.dli_fname : "absent",
           errno_kept ? "kept" : "changed", error ? strstr(error, "undefined symbol") : "no error");
}

int main(int argc, char **argv)
{
    const char *symbols[] = {"getppid",       "c", "cu", "cuInit", "cuMemAlloc_v2", "cuGetProcAddress_v2",
                             "cuptiSubscribe"};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        show("default", RTLD_DEFAULT, symbols[i]);
        show("next", RTLD_NEXT, symbols[i]);
        show("program", dlopen(NULL, RTLD_NOW), symbols[i]);
        show("libc", dlopen("libc.so.6", RTLD_NOW), symbols[i]);
    }
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*layers)(void) = dlsym(library, "cu_layers");
        int (*finds_itself)(void) = dlsym(library, "finds_itself");
        printf("layers %d, local scope %d\n", layers(), finds_itself());
    }
    return 0;
}
#endif
