// Opens a library by a bare name that only the caller's RUNPATH resolves, as wheels do.
// cc: -Wl,--enable-new-dtags,-rpath,/proc/self/fd
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "failed at line %d: %s\n", __LINE__, #c), _exit(1)))

static void *volatile sink;

__attribute__((noinline)) void planted_leak(void)
{
    for (int i = 0; i < 7; i++)
        CHECK(sink = malloc(123457));
    sink = NULL;
}

int main(void)
{
    struct link_map *map;
    char name[16];
    void *library = dlopen("libresolv.so.2", RTLD_NOW); // only to learn where a library is
    CHECK(library && !dlinfo(library, RTLD_DI_LINKMAP, &map));
    int fd = open(map->l_name, O_RDONLY);
    CHECK(fd >= 0 && !dlclose(library));

    // A wrapper around dlopen becomes the caller, and its RUNPATH is used instead.
    snprintf(name, sizeof name, "%d", fd);
    CHECK(library = dlopen(name, RTLD_NOW));
    CHECK(!dlclose(library));
    planted_leak();
    puts("ok");
    return 0;
}
