// Alternates two generated x86-64 plugins with unlike frame sizes at one address; the leak's stack must still
// reach main.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "failed at line %d: %s\n", __LINE__, #c), _exit(1)))

static void *volatile sink;

__attribute__((noinline)) void planted_leak(void)
{
    for (int i = 0; i < 7; i++)
        CHECK(sink = malloc(123457));
    sink = NULL;
}

static __attribute__((noinline)) void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *volatile p = malloc(16 + i % 2000);
        CHECK(p);
        free(p);
    }
}

// The smallest loadable library: one function, which calls its argument, and its unwind table.
struct plugin {
    Elf64_Ehdr header;
    Elf64_Phdr segments[4];
    Elf64_Sym symbols[1];
    char strings[8];
    uint8_t code[16];
    struct {
        uint8_t encodings[4];
        int32_t frames, count, pc, fde;
    } index;
    struct {
        uint32_t length, id;
        uint8_t body[16];
    } cie;
    struct {
        uint32_t length, cie;
        int32_t pc, size;
        uint8_t body[8];
    } fde;
    uint32_t terminator;
    Elf64_Dyn dynamic[5];
};
#define AT(field) ((int)offsetof(struct plugin, field))
#define SEGMENT(type, flags, at, size, align)                                                                \
    {                                                                                                        \
        type, flags, at, at, at, size, size, align                                                           \
    }

static int build_plugin(uint8_t frame)
{
    struct plugin p = {
        .header = {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_phoff = AT(segments),
                   .e_ehsize = sizeof p.header,
                   .e_phentsize = sizeof p.segments[0],
                   .e_phnum = 4},
        .segments = {SEGMENT(PT_LOAD, PF_R | PF_W | PF_X, 0, sizeof p, 4096),
                     SEGMENT(PT_DYNAMIC, PF_R | PF_W, AT(dynamic), sizeof p.dynamic, 8),
                     SEGMENT(PT_GNU_EH_FRAME, PF_R, AT(index), sizeof p.index, 4),
                     SEGMENT(PT_GNU_STACK, PF_R | PF_W, 0, 0, 16)},
        // sub rsp, frame; call rdi; add rsp, frame; ret
        .code = {0x48, 0x83, 0xec, frame, 0xff, 0xd7, 0x48, 0x83, 0xc4, frame, 0xc3},
        .index =
            {{1, 0x1b, 0x03, 0x3b}, AT(cie) - AT(index.frames), 1, AT(code) - AT(index), AT(fde) - AT(index)},
        // On entry the frame address is rsp + 8, with the return address just below it.
        .cie = {20, 0, {1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1}},
        // From byte 4 it is rsp + frame + 8; from byte 10, rsp + 8 again.
        .fde =
            {20, AT(fde.cie) - AT(cie), AT(code) - AT(fde.pc), 11, {0, 0x44, 0x0e, frame + 8, 0x46, 0x0e, 8}},
        .dynamic = {{DT_SYMTAB, {AT(symbols)}},
                    {DT_SYMENT, {sizeof p.symbols[0]}},
                    {DT_STRTAB, {AT(strings)}},
                    {DT_STRSZ, {sizeof p.strings}}},
    };
    int fd = memfd_create("plugin", 0);
    CHECK(fd >= 0 && write(fd, &p, sizeof p) == sizeof p);
    return fd;
}

static __attribute__((noinline)) uintptr_t call_through(int fd, void (*callback)(void))
{
    char path[32];
    struct link_map *map;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    void *handle = dlopen(path, RTLD_NOW);
    CHECK(handle && !dlinfo(handle, RTLD_DI_LINKMAP, &map));
    uintptr_t entry = map->l_addr + AT(code);
    ((void (*)(void (*)(void)))entry)(callback);
    CHECK(!dlclose(handle));
    return entry;
}

static void work(void)
{
    churn(10);
}

int main(void)
{
    int small = build_plugin(8), large = build_plugin(104), reused = 0;
    for (int i = 0; i < 50; i++) {
        uintptr_t first = call_through(small, work);
        reused += call_through(large, work) == first;
    }
    CHECK(reused > 0);
    call_through(small, work);
    call_through(large, planted_leak);
    puts("ok");
    return 0;
}
