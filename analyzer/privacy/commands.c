#include "analyzer/privacy/commands.h"

#include "analyzer/base/pool.h"
#include "analyzer/base/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 15, LONGEST_OPTION = 48 };

static const char OPTION_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
static const char PYTHON_FLAGS[] = "bBdEiIOPqRsSuvx"; // those without a value
// Reports know a worker by how its `-c` code begins.
static const char WORKER_CODE[] = "from multiprocessing";

struct hider {
    struct pool pool;
    json_t *programs; // a set: what some process runs, which a launcher's command names too
    json_t *numbers;  // of the hidden values
};

static const char *word_at(const json_t *command, size_t index)
{
    const char *word = json_string_value(json_array_get(command, index));
    return word ? word : "";
}

static bool is_python_name(const char *program)
{
    const char *version = starts_with(program, "python") ? program + strlen("python") : NULL;
    return version && !version[strspn(version, "0123456789.dt")];
}

static bool is_shell(const char *program)
{
    static const char *const SHELLS[] = {"sh", "bash", "dash", "zsh", "ksh"};
    for (size_t i = 0; i < COUNT_OF(SHELLS); i++)
        if (text_is(program, SHELLS[i]))
            return true;
    return false;
}

// The script or module that Python or a shell was given. Null if it was given code, or if that is in doubt.
static const char *script_of(const json_t *command)
{
    const char *program = file_name_of(word_at(command, 0));
    bool is_python = is_python_name(program);
    for (size_t i = 1; (is_python || is_shell(program)) && i < json_array_size(command); i++) {
        const char *word = word_at(command, i);
        if (*word != '-')
            return *word == '+' ? NULL : word;
        // Flags without a value may be joined to one that has one, as in -um.
        const char *flag = word + 1 + strspn(word + 1, is_python ? PYTHON_FLAGS : "eluvx");
        if (is_python && *flag == 'm')
            return flag[1] ? word : word_at(command, i + 1);
        if (is_python ? *flag == 'W' || *flag == 'X' : *flag == 'o')
            i += !flag[1];
        else if (*flag || !word[1])
            return NULL;
    }
    return NULL;
}

// A process that sets its title may put anything after its name, also in the first word.
static size_t program_length(const char *word)
{
    const char *name =
        *word == '/' && !strpbrk(word, ":=@") && !strstr(word, " -") ? file_name_of(word) : word;
    return strstr(word, "://") ? strcspn(word, " :") : (size_t)(name - word) + strcspn(name, " ");
}

static void note_programs(struct hider *hider, const json_t *command)
{
    const char *program = word_at(command, 0), *script = script_of(command);
    if (!program[program_length(program)])
        json_object_set_new(hider->programs, program, json_true());
    // A whole command line in quotes, or a URL, may stand where the script should.
    if (script && !strstr(script, "://") && !strstr(script, " -") && !strpbrk(file_name_of(script), " =")) {
        json_object_set_new(hider->programs, script, json_true());
        json_object_set_new(hider->programs, file_name_of(script), json_true());
    }
}

static bool is_number(const char *word)
{
    char *end;
    (void)strtod(word, &end);
    return !*end && !word[strspn(word, "0123456789+-.e")] && strlen(word) <= LONGEST_NUMBER;
}

static const char *shown_value(struct hider *hider, const char *value)
{
    if (is_number(value) || json_object_get(hider->programs, value))
        return value;
    if (!json_object_get(hider->numbers, value))
        json_object_set_new(hider->numbers, value,
                            json_integer((json_int_t)json_object_size(hider->numbers) + 1));
    return pool_format(&hider->pool, "<hidden %lld>",
                       json_integer_value(json_object_get(hider->numbers, value)));
}

// How much of the word names an option: "--name", "--name=" or "-n". After one dash, more letters may be a
// value, as in -pPASSWORD. Without a dash, so may "name=".
static size_t option_length(const char *word)
{
    size_t length = strspn(word, OPTION_CHARACTERS);
    if (word[0] != '-' || length > LONGEST_OPTION)
        return 0;
    if (word[1] != '-')
        return word[1] && is_number(word + 2) ? 2 : 0;
    return word[length] == '=' ? length + 1 : word[length] ? 0 : length;
}

// Joined, as in `python -um app`.
static bool is_python_flags(const json_t *command, size_t index)
{
    const char *word = word_at(command, index);
    if (index != 1 || *word != '-' || !is_python_name(file_name_of(word_at(command, 0))))
        return false;
    const char *rest = word + 1 + strspn(word + 1, PYTHON_FLAGS);
    return !*rest || text_is(rest, "m") || text_is(rest, "c");
}

static const char *shown_word(struct hider *hider, const json_t *command, size_t index)
{
    const char *word = word_at(command, index);
    if (text_is(word, "-") || is_python_flags(command, index))
        return word;
    if (index && starts_with(word, WORKER_CODE))
        return pool_format(&hider->pool, "%s%s", WORKER_CODE, " ...");
    size_t length = index ? option_length(word) : program_length(word);
    return pool_format(&hider->pool, "%.*s%s%s", (int)length, word, !index && word[length] ? " " : "",
                       shown_value(hider, word + length));
}

void commands_hide_values(json_t *processes)
{
    struct hider hider = {.programs = json_object(), .numbers = json_object()};
    for (size_t i = 0; i < json_array_size(processes); i++)
        note_programs(&hider, json_object_get(json_array_get(processes, i), "command"));
    for (size_t i = 0; i < json_array_size(processes); i++) {
        json_t *process = json_array_get(processes, i), *shown = json_array();
        const json_t *command = json_object_get(process, "command");
        for (size_t k = 0; k < json_array_size(command); k++)
            json_array_append_new(shown, json_text(shown_word(&hider, command, k)));
        json_object_set_new(process, "command", shown);
    }
    json_decref(hider.programs);
    json_decref(hider.numbers);
    pool_release(&hider.pool);
}
