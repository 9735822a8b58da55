#include "preload/stacks/code.h"

#include "preload/core/files.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/core/settings.h"
#include "preload/core/symbols.h"
#include "preload/core/text.h"
#include "preload/stacks/packages.h"
#include "preload/stacks/sources.h"
#include "schemas/library_paths.h"

struct module {
    uint32_t id;
    bool user;
    struct object_extent extent;
    struct module *next;
};

struct table code_functions, code_addresses;

static struct {
    struct table by_name, strings;
    struct module *modules;
    uint32_t functions_logged, modules_logged;
} known;

static char file_text[PATH_MAX], name_text[512]; // under the log's lock

bool code_tables_full(bool user)
{
    return (int64_t)memory_kept() > (user ? 96 : 80) * MIB;
}

static const char *keep_string(const char *string)
{
    size_t length = strlen(string);
    uint64_t hash = hash_bytes(0, string, length);
    char *kept = table_find(&known.strings, hash, length);
    if (!kept && (kept = memory_keep(length + 1))) {
        memcpy(kept, string, length + 1);
        table_put(&known.strings, hash, length, kept);
    }
    return kept;
}

static bool program_is_an_argument(void)
{
    for (int i = 1; i < settings.argc && settings.argv[i] && settings.argv[i][0] == '-'; i++)
        if (text_ends_with(settings.argv[i], "c"))
            return true;
    return false;
}

bool code_file_is_users(const char *file)
{
    if (!strcmp(file, "__init__")) // a frame of the interpreter's own, from 3.13 on
        return false;
    return strcmp(file, "<string>") ? !path_is_library(file) : program_is_an_argument();
}

// The modules that do its work all have private names.
static bool is_in_our_package(const char *file)
{
    const char *name = text_file_name(file);
    size_t folder = strlen("/leaktrace/");
    return (size_t)(name - file) >= folder && text_starts_with(name - folder, "/leaktrace/_");
}

static struct function *function_named(const py_object *code)
{
    python_string(FIELD(const py_object *, code, python.layout->code_file), file_text, sizeof file_text);
    python_string(FIELD(const py_object *, code, python.layout->code_name), name_text, sizeof name_text);
    const char *file = keep_string(file_text);
    const char *name = keep_string(name_text);
    uint64_t name_and_line = (uintptr_t)name ^ (uint64_t)FIELD(int, code, python.layout->code_first_line)
                                                   << 47;
    struct function *function = table_find(&known.by_name, (uintptr_t)file, name_and_line);
    if (function || !file || !name || !(function = memory_keep(sizeof *function)))
        return function;
    function->file = file;
    function->name = name;
    function->unnamed = !strcmp(file, "<string>");
    enum code_origin origin = *file == '/'               ? package_origin(file)
                              : code_file_is_users(file) ? CODE_LOOSE
                                                         : CODE_PLATFORM;
    function->ours = is_in_our_package(file);
    function->user = origin == CODE_LOOSE && !function->ours;
    // No other statement runs once for each batch of a DataLoader's worker, or for each of unittest's tests.
    function->platform = origin == CODE_PLATFORM &&
                         !text_ends_with(file, "torch/utils/data/_utils/fetch.py") &&
                         strcmp(name, "_callTestMethod") != 0;
    function->starts_script = !strcmp(name, "<module>") || !strcmp(name, "_run_module_as_main");
    function->steps_optimizer = !strcmp(name, "wrapper") && text_ends_with(file, "torch/optim/optimizer.py");
    if (strstr(file, "/concurrent/futures/"))
        function->worker_count =
            !strcmp(name, "_adjust_thread_count") ? 2 : !strcmp(name, "_adjust_process_count");
    function->importlib = text_starts_with(file, "<frozen importlib");
    function->calls_module =
        !strcmp(name, "_wrapped_call_impl") && text_ends_with(file, "torch/nn/modules/module.py");
    function->makes_layer = !strcmp(name, "__init__") && strstr(file, "torch/nn/modules/");
    function->registers_hook =
        function->platform && strstr(name, "register_") && text_ends_with(name, "hook");
    function->is_comprehension = *name == '<' && text_ends_with(name, "comp>");
    function->runs_backward =
        strstr(file, "torch/autograd/") && (!strcmp(name, "backward") || !strcmp(name, "grad"));
    table_put(&known.by_name, (uintptr_t)file, name_and_line, function);
    return function;
}

struct function *function_make(const py_object *code, uint64_t stamp)
{
    if (code_tables_full(true))
        return NULL;
    lock_take(&log_lock);
    struct function *function = function_named(code);
    if (function)
        table_put(&code_functions, (uintptr_t)code, stamp, function);
    lock_drop(&log_lock);
    return function;
}

bool function_log(struct function *function)
{
    if (function->id)
        return true;
    uint64_t source = function->platform ? 0 : source_keep(function->file);
    encode_string(&log_record, function->file);
    encode_string(&log_record, function->name);
    encode_number(&log_record, function->user);
    encode_number(&log_record, source);
    if (log_append(RECORD_FUNCTION))
        function->id = ++known.functions_logged;
    return function->id;
}

static void encode_build_id(const struct link_map *object)
{
    size_t count = 0;
    for (const ElfW(Phdr) *segment = object_segments(object, &count); count; count--, segment++) {
        uintptr_t at = object->l_addr + segment->p_vaddr;
        for (uintptr_t end = at + segment->p_memsz;
             segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end;) {
            const ElfW(Nhdr) *note = (const void *)at;
            at += sizeof *note + ((note->n_namesz + 3) & ~3U);
            if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= 64 && at + note->n_descsz <= end) {
                encode_bytes(&log_record, (const void *)at, note->n_descsz);
                return;
            }
            at += (note->n_descsz + 3) & ~3U;
        }
    }
    encode_string(&log_record, "");
}

static const char *program_path(void)
{
    static char path[PATH_MAX]; // a snapshot asks for every global that holds something
    if (!path[0])
        SYS(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    return path;
}

const char *code_module_path(const struct link_map *object)
{
    if (object->l_name[0] == '/')
        return object->l_name;
    if (object == object_first())
        return program_path();
    struct text path = TEXT_IN(file_text);
    files_add_working_directory(&path);
    text_add(&path, "/");
    text_add(&path, object->l_name);
    return file_text;
}

static struct module *module_of(const struct object_extent *extent)
{
    struct module *module = known.modules;
    while (module && module->extent.start != extent->start)
        module = module->next;
    if (module)
        return module;
    const char *path = code_module_path(extent->object);
    if (!python.object && text_starts_with(text_file_name(path), "libpython"))
        python_find();
    encode_string(&log_record, path);
    encode_build_id(extent->object);
    if (!log_append(RECORD_MODULE))
        return NULL;
    known.modules_logged++;
    if ((module = memory_keep(sizeof *module))) {
        *module = (struct module){known.modules_logged, !python.is_program && !path_is_library(path), *extent,
                                  known.modules};
        known.modules = module;
    }
    return module;
}

struct address *address_make(uintptr_t pc)
{
    if (code_tables_full(true))
        return NULL;
    struct object_extent extent = {0};
    bool in_module = object_at((const void *)(pc - 1), &extent);
    lock_take(&log_lock);
    struct address *address = table_find(&code_addresses, 0, pc);
    const struct module *module = !address && in_module ? module_of(&extent) : NULL;
    if (!address && (module || !in_module) && (address = memory_keep(sizeof *address))) {
        if (module)
            *address = (struct address){.module = module->id,
                                        .offset = pc - extent.object->l_addr,
                                        .user = module->user,
                                        .ours = extent.object->l_ld == _DYNAMIC};
        table_put(&code_addresses, 0, pc, address);
    }
    lock_drop(&log_lock);
    return address;
}

bool code_forget_unloaded(uintptr_t *start, uintptr_t *end)
{
    for (struct module **link = &known.modules; *link; link = &(*link)->next) {
        const struct module *module = *link;
        struct object_extent now;
        if (object_at((const void *)module->extent.start, &now) && now.object == module->extent.object)
            continue;
        *link = module->next;
        *start = module->extent.start;
        *end = module->extent.end;
        table_forget(&code_addresses, *start, *end + 1);
        return true;
    }
    return false;
}

void code_after_fork(void)
{
    code_functions = code_addresses = (struct table){0};
    known = (__typeof__(known)){0};
    packages_after_fork();
}
