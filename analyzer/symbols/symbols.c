#include "analyzer/symbols/symbols.h"

#include "analyzer/base/text.h"
#include "analyzer/knowledge/roles.h"
#include "arch/arch.h"
#include "schemas/library_paths.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <unistd.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

struct symbol {
    uint64_t address, size;
    int index, type;
};

struct binary {
    Dwfl *session;
    Dwfl_Module *module;         // null if the file is missing
    Dwarf *dwarf;                // only of the user's own files
    LIST(struct symbol) symbols; // libdwfl's own search takes many times as long in PyTorch's libraries
    bool library;
};

// A library's names are in findings' ids, so they must not depend on which debug packages are installed.
static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                        const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static bool is_same_build(Dwfl_Module *module, struct bytes expected)
{
    const unsigned char *id = NULL;
    GElf_Addr address = 0;
    int size = dwfl_module_getelf(module, &address) ? dwfl_module_build_id(module, &id, &address) : 0;
    return !expected.size || (size == (int)expected.size && !memcmp(id, expected.start, expected.size));
}

static void open_binary(struct binary *binary, const struct module *module, int fd)
{
    static const Dwfl_Callbacks own_file = {.find_debuginfo = dwfl_standard_find_debuginfo};
    static const Dwfl_Callbacks library_file = {.find_debuginfo = find_nothing};
    binary->library = path_is_library(module->path) || has_role(file_name_of(module->path), ROLE_INTERPRETER);
    binary->session = dwfl_begin(binary->library ? &library_file : &own_file);
    Dwfl_Module *opened = dwfl_report_elf(binary->session, module->path, module->path, fd, 0, true);
    if (!opened)
        close(fd);
    if (opened && !dwfl_report_end(binary->session, NULL, NULL) && is_same_build(opened, module->build_id))
        binary->module = opened;
}

static void read_symbols(struct pool *pool, struct binary *binary)
{
    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol;
        if (dwfl_module_getsym_info(binary->module, i, &symbol, &(GElf_Addr){0}, NULL, NULL, NULL) &&
            symbol.st_size)
            LIST_ADD(pool, binary->symbols,
                     (struct symbol){symbol.st_value, symbol.st_size, i, GELF_ST_TYPE(symbol.st_info)});
    }
}

static struct binary *binary_of(struct symbols *symbols, const struct module *module, uint32_t *number)
{
    uint64_t key =
        hash_string(module->build_id.size ? hash_bytes(0, module->build_id.start, module->build_id.size) : 0,
                    module->path);
    *number = map_number(&symbols->pool, &symbols->by_module, key);
    if (*number < symbols->binaries.count)
        return symbols->binaries.items[*number];
    struct binary *binary = POOL_NEW(&symbols->pool, struct binary, 1);
    LIST_ADD(&symbols->pool, symbols->binaries, binary);
    int fd = module->path ? file_open(module->path) : -1;
    if (fd >= 0)
        open_binary(binary, module, fd);
    if (binary->module)
        read_symbols(&symbols->pool, binary);
    if (binary->module && !binary->library)
        binary->dwarf = dwfl_module_getdwarf(binary->module, &(Dwarf_Addr){0});
    return binary;
}

static const char *demangled(struct pool *pool, const char *name, int options)
{
    char *readable = name ? cplus_demangle(name, options | DMGL_GNU_V3) : NULL;
    const char *chosen = readable ? readable : name;
    const char *copy = chosen ? pool_copy(pool, chosen, strlen(chosen)) : NULL;
    free(readable);
    return copy;
}

const char *symbols_type_name(struct pool *pool, const char *mangled)
{
    return demangled(pool, mangled, DMGL_TYPES);
}

static const char *symbol_at(struct pool *pool, const struct binary *binary, uint64_t address, int type)
{
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct symbol *symbol = &binary->symbols.items[i];
        if (address - symbol->address >= symbol->size || symbol->type != type)
            continue;
        const char *name = dwfl_module_getsym_info(binary->module, symbol->index, &(GElf_Sym){0},
                                                   &(GElf_Addr){0}, NULL, NULL, NULL);
        // The compiler's copies of a function have suffixes such as .cold and .constprop.0.
        return name ? demangled(pool, pool_copy(pool, name, strcspn(name, ".@")), 0) : NULL;
    }
    return NULL;
}

// Clang writes no index of addresses, so the units may have to be asked in turn.
static bool unit_at(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
    if (!dwarf || dwarf_addrdie(dwarf, address, unit))
        return dwarf;
    for (Dwarf_CU *each = NULL; !dwarf_get_units(dwarf, each, &each, NULL, NULL, unit, NULL);)
        if (dwarf_haspc(unit, address) > 0)
            return true;
    return false;
}

// The scopes round an address as they are in the code, innermost first. The caller frees them.
static int scopes_at(Dwarf_Die *unit, uint64_t address, Dwarf_Die **scopes)
{
    Dwarf_Die *lexical = NULL;
    int count = dwarf_getscopes(unit, address, &lexical) > 0 ? dwarf_getscopes_die(lexical, scopes) : 0;
    free(lexical);
    return count;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static const char *source_path(struct pool *pool, Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!file)
        return NULL;
    return *file == '/' || !directory ? pool_format(pool, "%s", file)
                                      : pool_format(pool, "%s/%s", directory, file);
}

static void read_lines(struct pool *pool, Dwarf_Die *unit, uint64_t address, struct native_place *found)
{
    struct place place = {.function = found->innermost.function};
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    if (!line || dwarf_lineno(line, &place.line))
        return;
    place.file = source_path(pool, unit, dwarf_linesrc(line, NULL, NULL));
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    Dwarf_Die *scopes = NULL;
    int count = scopes_at(unit, address, &scopes);
    bool innermost = true;
    int callers = -1; // until the user's frame is found
    for (int i = 0; i <= count; i++) {
        bool inlined = i < count && dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine;
        if (i < count && !inlined)
            continue;
        struct place here = place;
        if (inlined && dwarf_diename(&scopes[i]))
            here.function = pool_format(pool, "%s", dwarf_diename(&scopes[i]));
        found->innermost = innermost ? here : found->innermost;
        innermost = false;
        if (callers < 0) {
            found->user = here;
            callers += found->has_user = here.file && !path_is_library(here.file);
        } else if (callers < MOST_INLINED_CALLERS) {
            found->callers[callers++] = here;
        }
        if (!inlined)
            break;
        place.file = source_path(
            pool, unit,
            files ? dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL) : NULL);
        place.line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    free(scopes);
}

// Without lines, only its namespace tells that a function came from a library's header.
static bool is_library_function(const char *name)
{
    static const char *const namespaces[] = {"std::", "__gnu_cxx::", "at::", "c10::", "torch::", "_start"};
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        if (starts_with(name, namespaces[i]))
            return true;
    return !name;
}

static struct native_place find_call(struct symbols *symbols, const struct module *module, uint64_t offset)
{
    uint32_t binary_number = 0;
    const struct binary *binary = binary_of(symbols, module, &binary_number);
    uint32_t number =
        map_number(&symbols->pool, &symbols->by_address, (uint64_t)binary_number << 47 ^ offset);
    if (number < symbols->places.count)
        return symbols->places.items[number];
    struct native_place found = {.missing = !binary->module};
    found.innermost.function = found.user.function = symbol_at(&symbols->pool, binary, offset - 1, STT_FUNC);
    found.has_user = !binary->library && !is_library_function(found.user.function);
    Dwarf_Die unit;
    if (unit_at(binary->dwarf, offset - 1, &unit))
        read_lines(&symbols->pool, &unit, offset - 1, &found);
    if (!found.innermost.function && module->path)
        found.innermost.function =
            pool_format(&symbols->pool, "%s+0x%llx", file_name_of(module->path), (unsigned long long)offset);
    LIST_ADD(&symbols->pool, symbols->places, found);
    return found;
}

// Whether a variable covers a slot. GCC gives places from the CFA, and Clang from the frame pointer.
static bool covers(Dwarf_Die *variable, uint64_t address, int64_t from_base)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *location = NULL;
    size_t length = 0;
    Dwarf_Die type;
    Dwarf_Word size = 0;
    return dwarf_getlocation_addr(dwarf_attr(variable, DW_AT_location, &attribute), address, &location,
                                  &length, 1) == 1 &&
           length == 1 && location->atom == DW_OP_fbreg &&
           dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) &&
           !dwarf_aggregate_size(&type, &size) && (uint64_t)from_base - location->number < size;
}

static bool frame_base_of(Dwarf_Die *scopes, int count, int64_t *below_cfa)
{
    for (int i = 0; i < count; i++) {
        Dwarf_Attribute attribute;
        Dwarf_Op *base = NULL;
        size_t length = 0;
        if (!dwarf_getlocation(dwarf_attr(&scopes[i], DW_AT_frame_base, &attribute), &base, &length) &&
            length == 1) {
            *below_cfa = base->atom == DW_OP_reg0 + ARCH_DWARF_BP ? ARCH_BP_BELOW_CFA : 0;
            return *below_cfa || base->atom == DW_OP_call_frame_cfa;
        }
    }
    return false;
}

static const char *find_local(struct symbols *symbols, const struct module *module, uint64_t offset,
                              uint64_t below_cfa)
{
    uint32_t number = 0;
    Dwarf_Die unit;
    if (!unit_at(binary_of(symbols, module, &number)->dwarf, offset - 1, &unit))
        return NULL;
    Dwarf_Die *scopes = NULL;
    int count = scopes_at(&unit, offset - 1, &scopes);
    const char *name = NULL;
    int64_t base = 0;
    bool has_base = frame_base_of(scopes, count, &base);
    for (int i = 0; has_base && i < count - 1 && !name; i++) {
        Dwarf_Die variable;
        for (int more = dwarf_child(&scopes[i], &variable); !more && !name;
             more = dwarf_siblingof(&variable, &variable))
            if (covers(&variable, offset - 1, base - (int64_t)below_cfa))
                name = dwarf_diename(&variable);
    }
    free(scopes);
    return name;
}

struct symbols symbols_open(void)
{
    unsetenv("DEBUGINFOD_URLS"); // which Ubuntu sets; a report asks no server
    return (struct symbols){.lock = PTHREAD_MUTEX_INITIALIZER};
}

struct native_place symbols_at_call(struct symbols *symbols, const struct module *module, uint64_t offset)
{
    pthread_mutex_lock(&symbols->lock);
    struct native_place place = find_call(symbols, module, offset);
    pthread_mutex_unlock(&symbols->lock);
    return place;
}

const char *symbols_variable(struct symbols *symbols, const struct module *module, uint64_t offset)
{
    pthread_mutex_lock(&symbols->lock);
    const char *name =
        symbol_at(&symbols->pool, binary_of(symbols, module, &(uint32_t){0}), offset, STT_OBJECT);
    pthread_mutex_unlock(&symbols->lock);
    return name;
}

const char *symbols_local(struct symbols *symbols, const struct module *module, uint64_t offset,
                          uint64_t below_cfa)
{
    pthread_mutex_lock(&symbols->lock);
    const char *name = find_local(symbols, module, offset, below_cfa);
    pthread_mutex_unlock(&symbols->lock);
    return name;
}

void symbols_close(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->binaries.count; i++)
        dwfl_end(symbols->binaries.items[i]->session);
    pool_release(&symbols->pool);
}
