#include "analyzer/live/program.h"

#include "analyzer/base/text.h"
#include "analyzer/live/waits.h"

#include <elfutils/libdwfl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

enum role { ROLE_OTHER, ROLE_PROGRAM, ROLE_LIBC, ROLE_LOADER, ROLE_ALLOCATOR, ROLE_TRACER };

// libc's start of a thread, or of the program with its `_start`.
enum { START_FRAMES = 3, MOST_FRAMES = 4096, MOST_OBJECTS = 65536 };

static int no_debug_information(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                                const char *file, const char *link, GElf_Word checksum, char **path)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)path;
    return -1;
}

// libdw's own reading would take two neighbouring copies of one library for one, and a second namespace of
// the loader, such as the tracer's, has a libc of its own.
static void report_modules(const struct program *program)
{
    struct pool pool = {0};
    mappings all = target_mappings(&pool, program->pid);
    for (size_t first = 0, last = 0; first < all.count; first = ++last) {
        const char *path = all.items[first].path;
        while (last + 1 < all.count && text_is(all.items[last + 1].path, path) &&
               (all.items[last + 1].offset || !all.items[last].offset))
            last++;
        if (text_is(path, "[vdso]"))
            path = pool_format(&pool, "[vdso: %d]", program->pid);
        else if (*path != '/' || all.items[first].offset)
            continue;
        dwfl_report_module(program->modules, path, all.items[first].start, all.items[last].end);
    }
    pool_release(&pool);
}

bool program_open(struct program *program, int pid, int memory, char *error)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = no_debug_information};
    *program = (struct program){pid, memory, dwfl_begin(&callbacks)};
    if (program->modules)
        report_modules(program);
    return (program->modules && !dwfl_report_end(program->modules, NULL, NULL) &&
            !dwfl_linux_proc_attach(program->modules, pid, true)) ||
           target_fail(error, "the libraries of process %d cannot be read", pid);
}

void program_close(struct program *program)
{
    dwfl_end(program->modules);
}

static enum role role_of(Dwfl_Module *module)
{
    const char *path = module ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) : NULL;
    const char *name = file_name_of(path ? path : "");
    if (starts_with(name, "libc.so") || starts_with(name, "libc-2") || starts_with(name, "libpthread") ||
        starts_with(name, "libdl.so") || starts_with(name, "libdl-2"))
        return ROLE_LIBC;
    if (starts_with(name, "ld-"))
        return ROLE_LOADER;
    if (starts_with(name, "libleaktrace"))
        return ROLE_TRACER;
    return starts_with(name, "lib") && (strstr(name, "alloc") || strstr(name, "san.so")) ? ROLE_ALLOCATOR
                                                                                         : ROLE_OTHER;
}

static uint64_t symbol_in(Dwfl_Module *module, const char *wanted)
{
    for (int i = dwfl_module_getsymtab_first_global(module); i >= 0 && i < dwfl_module_getsymtab(module);
         i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (starts_with(name, wanted) && strchr("@", name[strlen(wanted)]) && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC)
            return address;
    }
    return 0;
}

static uint64_t room_in(Dwfl_Module *module, size_t size)
{
    enum { PAGE = 4096, ALIGNMENT = 16 };
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    uint64_t start = 0;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t end = segment.p_vaddr + segment.p_memsz;
        if (segment.p_type != PT_LOAD)
            continue;
        if (start && segment.p_vaddr / PAGE == start / PAGE) // that page is shared
            start = 0;
        if (!start && segment.p_flags & PF_X && end % PAGE && PAGE - end % PAGE >= size + ALIGNMENT)
            start = (end + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    return start ? start + bias : 0;
}

static int find_loaders_list(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr base, void *found)
{
    (void)data, (void)path, (void)base;
    *(uint64_t *)found = role_of(module) == ROLE_LOADER ? symbol_in(module, "_r_debug") : 0;
    return *(uint64_t *)found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

// Goes through the program's own namespace, in the loader's order. Looks for a symbol, or else for room.
static uint64_t find(const struct program *program, unsigned roles, const char *symbol, size_t room)
{
    uint64_t at = 0, found = 0;
    dwfl_getmodules(program->modules, find_loaders_list, &at, 0);
    struct r_debug list;
    if (!at || pread(program->memory, &list, sizeof list, (off_t)at) != sizeof list)
        return 0;
    struct link_map object = {.l_next = list.r_map};
    for (int count = 0; !found && object.l_next && count < MOST_OBJECTS; count++) {
        if (pread(program->memory, &object, sizeof object, (off_t)object.l_next) != sizeof object)
            break;
        Dwfl_Module *module = dwfl_addrmodule(program->modules, (uintptr_t)object.l_ld);
        if (module && roles >> (count ? role_of(module) : ROLE_PROGRAM) & 1)
            found = symbol ? symbol_in(module, symbol) : room_in(module, room);
    }
    return found;
}

// The kernel fills in the auxiliary vector at the end of exec, and the loader then takes a while to list
// libc.
static bool is_starting(const struct program *program)
{
    struct pool pool = {0};
    FILE *vector = fopen(pool_format(&pool, "/proc/%d/auxv", program->pid), "re");
    uint64_t loader = 0, entries = 0;
    for (ElfW(auxv_t) entry; vector && fread(&entry, sizeof entry, 1, vector) && entry.a_type; entries++)
        loader = entry.a_type == AT_BASE ? entry.a_un.a_val : loader;
    mappings all = target_mappings(&pool, program->pid);
    const struct mapping *mapping = mapping_at(&all, loader);
    const char *name = file_name_of(mapping ? mapping->path : "");
    bool starting = (vector && !entries) || starts_with(name, "ld-linux") || starts_with(name, "ld-2.");
    if (vector)
        fclose(vector);
    pool_release(&pool);
    return starting;
}

static bool explain_missing(const struct program *program, bool has_libc, const char *function, char *error)
{
    if (has_libc) // before glibc 2.34, libpthread and libdl are apart
        return target_fail(error,
                           "process %d has not loaded the part of glibc that has %s, so it cannot load the "
                           "tracer. Start it with `leaktrace run --` instead",
                           program->pid, function);
    if (is_starting(program))
        return target_fail(error,
                           "process %d has just called exec, and is still loading its libraries. Try again",
                           program->pid);
    return target_fail(error,
                       "process %d is a static program, or does not use glibc, so it cannot load the "
                       "tracer. Link it dynamically against glibc",
                       program->pid);
}

bool program_find_functions(const struct program *program, struct visit *visit, char *error)
{
    const struct {
        const char *name;
        uint64_t *address;
    } needed[] = {{"__errno_location", &visit->errno_location},
                  {"__register_atfork", &visit->register_atfork},
                  {"pthread_create", &visit->pthread_create},
                  {"pthread_self", &visit->pthread_self},
                  {"pthread_detach", &visit->pthread_detach},
                  {"dlopen", &visit->dlopen},
                  {"dlsym", &visit->dlsym},
                  {"dlerror", &visit->dlerror}};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!(*needed[i].address = find(program, 1U << ROLE_LIBC, needed[i].name, 0)))
            return explain_missing(program, i > 0, needed[i].name, error);
    if (find(program, 1U << ROLE_PROGRAM, "malloc", 0))
        return target_fail(error,
                           "process %d has a malloc of its own built in, so no moment is known to be safe. "
                           "Link its allocator as a shared library",
                           program->pid);
    visit->entry = find(program, 1U << ROLE_TRACER, VISIT_ENTRY, 0);
    if (!visit->entry && find(program, 1U << ROLE_TRACER, "leaktrace_step", 0))
        return target_fail(error, "process %d has loaded an older libleaktrace.so. Restart it with this one",
                           program->pid);
    return true;
}

// Only these objects are never unloaded.
uint64_t program_find_room(const struct program *program, size_t size)
{
    return find(program, 1U << ROLE_PROGRAM | 1U << ROLE_LIBC | 1U << ROLE_LOADER, NULL, size);
}

bool program_is_in_libc(const struct program *program, uint64_t address)
{
    return role_of(dwfl_addrmodule(program->modules, address)) == ROLE_LIBC;
}

struct unwinding {
    Dwfl *modules;
    bool in_wait; // so far, every frame is libc's way into a wait
    bool is_safe;
    int frames, since_libc;
};

static int visit_frame(Dwfl_Frame *frame, void *context)
{
    struct unwinding *unwinding = context;
    Dwarf_Addr pc = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &pc, &is_exact))
        return DWARF_CB_ABORT;
    Dwfl_Module *module = dwfl_addrmodule(unwinding->modules, pc - !is_exact);
    enum role role = role_of(module);
    bool is_signalled = is_exact && unwinding->frames; // a handler may have interrupted anything
    unwinding->in_wait &= role == ROLE_LIBC;
    unwinding->since_libc += unwinding->since_libc || (role == ROLE_LIBC && !unwinding->in_wait);
    unwinding->is_safe = role <= ROLE_LIBC && !is_signalled && unwinding->since_libc <= START_FRAMES &&
                         (unwinding->frames || !unwinding->since_libc);
    return unwinding->is_safe && ++unwinding->frames < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool program_is_at_safe_point(const struct program *program, int thread, const struct stopped *stopped)
{
    if (stopped->call >= 0 && wait_kind_of(stopped->call, stopped->arguments) == WAIT_OTHER)
        return false;
    struct unwinding unwinding = {program->modules, .in_wait = stopped->call >= 0};
    dwfl_getthread_frames(program->modules, thread, visit_frame, &unwinding);
    return unwinding.is_safe && unwinding.frames > 1;
}
