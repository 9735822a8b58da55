#include "analyzer/cli/commands.h"

#include "analyzer/cli/library.h"

int command_libpath(const struct options *options)
{
    (void)options;
    char path[PATH_MAX];
    if (!library_find(path))
        return EXIT_ERROR;
    puts(path);
    return 0;
}
