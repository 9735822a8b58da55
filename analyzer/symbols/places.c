#include "analyzer/symbols/places.h"

#include "analyzer/base/text.h"
#include "schemas/library_paths.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 1 << 20, LONGEST_QUOTE = 200 };

static struct native_place native_place(struct places *places, uint32_t module, uint64_t offset)
{
    struct process *process = places->process;
    struct native_place place = symbols_at_call(places->symbols, &process->modules.items[module], offset);
    if (place.missing && module)
        process_warn(process, false,
                     pool_format(&process->pool,
                                 "native symbols are missing: %s is not on this machine, or is another build",
                                 process->modules.items[module].path));
    return place;
}

struct place place_of_frame(struct places *places, uint32_t stack)
{
    const struct stack *frame = &places->process->stacks.items[stack];
    struct place place = {0};
    if (stack && frame->kind == FRAME_PYTHON) {
        const struct function *function = &places->process->functions.items[frame->code];
        place = (struct place){function->file, function->name, (int)frame->place, 0};
    } else if (frame->kind == FRAME_NATIVE && frame->code) {
        const struct module *module = &places->process->modules.items[frame->code];
        place = symbols_at_call(places->symbols, module, frame->place).innermost;
    }
    place.stack = stack;
    return place;
}

// The innermost frame of that author's, or of one nearer to the user.
static struct place innermost_of(struct places *places, uint32_t stack, enum author author)
{
    const struct process *process = places->process;
    for (const struct stack *frame = NULL; stack; stack = frame->parent) {
        frame = &process->stacks.items[stack];
        if (frame->kind == FRAME_PYTHON) {
            if (packages_author(&places->packages, frame->code) <= author)
                return place_of_frame(places, stack);
        } else if (frame->kind == FRAME_NATIVE && frame->code &&
                   !path_is_library(process->modules.items[frame->code].path)) {
            // Under Python, a frame without lines is more likely the interpreter's own, or libffi.
            struct native_place place = native_place(places, frame->code, frame->place);
            place.user.stack = stack;
            if (place.has_user &&
                (!process_runs_python(process) || (place.user.file && !access(place.user.file, F_OK))))
                return place.user;
        }
    }
    return (struct place){0};
}

struct place place_of_statement(struct places *places, uint32_t stack)
{
    return innermost_of(places, stack, AUTHOR_LIBRARY);
}

struct place place_of_stack(struct places *places, uint32_t stack, bool *is_user)
{
    struct place place = innermost_of(places, stack, AUTHOR_USER);
    *is_user = place_is_known(place);
    for (enum author author = AUTHOR_LIBRARY; author <= AUTHOR_PLATFORM && !place_is_known(place); author++)
        place = innermost_of(places, stack, author);
    return place;
}

size_t places_of_native_calls(struct places *places, uint32_t stack, struct place *calls, size_t most)
{
    size_t count = 0;
    for (const struct stack *frame = NULL; stack; stack = frame->parent) {
        frame = &places->process->stacks.items[stack];
        if (frame->kind != FRAME_NATIVE || !frame->code)
            break;
        struct native_place place = native_place(places, frame->code, frame->place);
        for (size_t i = 0; place.has_user && i <= MOST_INLINED_CALLERS && count < most; i++) {
            calls[count] = i ? place.callers[i - 1] : place.user;
            count += calls[count].file && !path_is_library(calls[count].file);
        }
    }
    return count;
}

struct place place_outer(struct places *places, struct place place)
{
    return place.stack && place_provenance(places, place).author != AUTHOR_USER
               ? place_of_statement(places, places->process->stacks.items[place.stack].parent)
               : (struct place){0};
}

// Any function of the file will do. A native file has none.
static const struct function *function_in(const struct process *process, struct place place)
{
    const struct stack *frame = &process->stacks.items[place.stack];
    if (place.stack)
        return frame->kind == FRAME_PYTHON ? &process->functions.items[frame->code] : NULL;
    for (size_t i = 1; place.file && i < process->functions.count; i++)
        if (text_is(process->functions.items[i].file, place.file))
            return &process->functions.items[i];
    return NULL;
}

bool place_is_loose(const struct places *places, struct place place)
{
    const struct function *function = function_in(places->process, place);
    return function ? function->loose : place.file && !path_is_library(place.file);
}

struct provenance place_provenance(struct places *places, struct place place)
{
    if (!place.file && !process_runs_python(places->process)) // a program without debug information
        return (struct provenance){.author = AUTHOR_USER};
    return packages_look_up(&places->packages, place.file, place_is_loose(places, place));
}

struct place place_of_caller(struct places *places, const struct site *site)
{
    return site->module ? native_place(places, site->module, site->offset).innermost : (struct place){0};
}

// A hot caller's stacks are only sampled. The sample that holds the most speaks for it.
uint32_t site_stack(const struct process *process, uint32_t number)
{
    const struct site *hot = &process->sites.items[number];
    const struct site *best = hot;
    for (size_t i = 1; !hot->stack && hot->module && i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (site->stack && site->module == hot->module && site->offset == hot->offset &&
            site->at_end.bytes > (best == hot ? 0 : best->at_end.bytes))
            best = site;
    }
    return best->stack;
}

struct place place_of_site(struct places *places, uint32_t number, bool *is_code)
{
    const struct site *site = &places->process->sites.items[number];
    if (!site->stack && site->module) {
        struct native_place caller = native_place(places, site->module, site->offset);
        if ((*is_code = caller.has_user && !process_runs_python(places->process)))
            return caller.user;
    }
    uint32_t stack = site_stack(places->process, number);
    struct place place = place_of_statement(places, stack);
    if (!(*is_code = place_is_known(place)))
        place = innermost_of(places, stack, AUTHOR_PLATFORM);
    return place_is_known(place) ? place : place_of_caller(places, site);
}

struct module places_module(const struct places *places, const char *path)
{
    for (size_t i = 1; i < places->process->modules.count; i++)
        if (text_is(places->process->modules.items[i].path, path))
            return places->process->modules.items[i];
    return (struct module){.path = path};
}

static bool is_native_source(const char *file)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hpp"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ends_with(file, endings[i]))
            return true;
    return false;
}

// Python files outside the platform were copied into the trace. Any other is quoted only if it has not
// changed since the run began.
static const char *source_path(struct process *process, const char *file)
{
    for (size_t i = 1; i < process->functions.count; i++) {
        const struct function *function = &process->functions.items[i];
        if (function->source && text_is(function->file, file))
            return pool_format(&process->pool, "%s/%" PRIx64 SOURCE_SUFFIX, process->directory,
                               function->source);
    }
    struct stat status;
    return (is_native_source(file) || ends_with(file, ".py")) && !stat(file, &status) &&
                   (uint64_t)status.st_mtime <= process->start / 1000000000
               ? file
               : NULL;
}

const char *places_read(struct places *places, struct pool *pool, const char *file)
{
    const char *path = source_path(places->process, file);
    const char *text = path ? (const char *)file_read(pool, path, LARGEST_SOURCE).start : NULL;
    return text ? text : "";
}

static struct source *source_of(struct places *places, const char *file)
{
    struct pool *pool = &places->process->pool;
    uint32_t number = map_number(pool, &places->by_file, hash_string(0, file));
    if (number < places->sources.count)
        return &places->sources.items[number];
    struct source source = {0};
    const char *path = file ? source_path(places->process, file) : NULL;
    char *text = path ? (char *)file_read(pool, path, LARGEST_SOURCE).start : NULL;
    source.python = text && !is_native_source(file) ? pool_format(pool, "%s", text) : NULL;
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        line[strcspn(line, "\r")] = 0;
        LIST_ADD(pool, source.lines, line);
    }
    LIST_ADD(pool, places->sources, source);
    return &places->sources.items[number];
}

struct source places_source(struct places *places, const char *file)
{
    return *source_of(places, file);
}

const struct syntax *places_syntax(struct places *places, const char *file)
{
    struct source *source = source_of(places, file);
    if (!source->syntax)
        *(source->syntax = POOL_NEW(&places->process->pool, struct syntax, 1)) =
            syntax_parse(&places->process->pool, source->python ? source->python : "");
    return source->syntax;
}

const char *places_line(struct places *places, struct place place)
{
    struct source source = places_source(places, place.file);
    if (place.line < 1 || (size_t)place.line > source.lines.count)
        return NULL;
    const char *line = source.lines.items[place.line - 1];
    return pool_format(&places->process->pool, "%.*s", LONGEST_QUOTE, line + strspn(line, " \t"));
}

bool place_is_known(struct place place)
{
    return place.file || place.function;
}

uint64_t place_hash(struct place place)
{
    return place.line ? hash_string(place.line, place.file) : hash_string(0, place.function);
}

static json_t *position_json(struct places *places, struct place place)
{
    return json_pack("{so so so so so}", "file", json_text(place.file), "line",
                     place.line ? json_integer(place.line) : json_null(), "function",
                     json_text(place.function), "source", json_text(places_line(places, place)), "package",
                     json_text(place_provenance(places, place).package));
}

json_t *place_json(struct places *places, struct place place)
{
    json_t *json = position_json(places, place);
    struct place user = place_provenance(places, place).author == AUTHOR_USER
                            ? (struct place){0}
                            : innermost_of(places, place.stack, AUTHOR_USER);
    json_object_set_new(json, "called_from",
                        place_is_known(user) ? position_json(places, user) : json_null());
    return json;
}

json_t *place_json_or_null(struct places *places, struct place place)
{
    return place_is_known(place) ? place_json(places, place) : json_null();
}
