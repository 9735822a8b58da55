// Installing a Jupyter kernel is the Python package's job, since it must run in the kernel's environment.
#include "analyzer/cli/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int command_kernel(const struct options *options)
{
    const char *start[] = {options->python, "-m", "leaktrace.kernel"};
    size_t count = 0, fixed = sizeof start / sizeof *start;
    while (options->command[count])
        count++;
    char **words = calloc(fixed + count + 1, sizeof *words);
    if (!words)
        return console_error("out of memory");
    memcpy(words, start, sizeof start);
    memcpy(words + fixed, options->command, count * sizeof *words);
    execvp(options->python, words);
    int failure = errno;
    free(words);
    return console_error("cannot run %s: %s; name the interpreter with --python", options->python,
                         strerror(failure));
}
