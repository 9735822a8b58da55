#include "analyzer/cli/output.h"

#include "analyzer/cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIGNIFICANT_DIGITS = 15 };

bool output_is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static bool said_why(const char *path, int failure)
{
    // A reader that has seen enough, such as `head`, needs no message.
    if (failure && failure != EPIPE)
        console_error("cannot write %s: %s", path, strerror(failure));
    return !failure;
}

// The functions that return an int return 0 or an errno.
static int check_path(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return EISDIR;
        return access(path, W_OK) == 0 ? 0 : errno;
    }
    if (errno != ENOENT || path[strlen(path) - 1] == '/')
        return errno;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return access(dirname(copy), W_OK | X_OK) == 0 ? 0 : errno;
}

bool output_check(const char *path)
{
    return output_is_standard(path) || said_why(path, check_path(path));
}

void output_open(struct output *output)
{
    *output = (struct output){0};
    output->out = open_memstream(&output->data, &output->size);
    if (!output->out)
        exit(console_error("out of memory"));
}

void output_json(struct output *output, const json_t *document)
{
    // ASCII, because jansson would pass on the C1 control characters that a terminal obeys.
    json_dumpf(document, output->out,
               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    fputc('\n', output->out);
}

static int write_all(const struct output *output, int descriptor)
{
    for (size_t done = 0; done < output->size;) {
        ssize_t written = write(descriptor, output->data + done, output->size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) // the traced command may have left the stream non-blocking
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int write_and_close(const struct output *output, int descriptor)
{
    if (descriptor < 0)
        return errno;
    int failure = write_all(output, descriptor);
    return close(descriptor) != 0 && !failure ? errno : failure;
}

static int write_in_place(const struct output *output, const char *path)
{
    return write_and_close(output, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
}

// What is there may end in the middle of a line.
static int append_to_file(const struct output *output, const char *path, bool has_text)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor >= 0 && has_text)
        dprintf(descriptor, "\n\n");
    return write_and_close(output, descriptor);
}

static int replace_file(const struct output *output, const char *path, mode_t mode)
{
    char copy[PATH_MAX], temporary[PATH_MAX + 32];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(temporary, sizeof temporary, "%s/.leaktrace-XXXXXX", dirname(copy));
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0) // the file may be writable though its directory is not
        return errno == EACCES || errno == EROFS ? write_in_place(output, path) : errno;
    fchmod(descriptor, mode);
    int failure = write_and_close(output, descriptor);
    if (!failure && rename(temporary, path) != 0)
        failure = errno;
    if (failure)
        unlink(temporary);
    return failure == EBUSY ? write_in_place(output, path) : failure; // a file mounted into a container
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_open_as(const struct stat *file, int descriptor)
{
    struct stat stream;
    return fstat(descriptor, &stream) == 0 && is_same_file(file, &stream);
}

static int write_path(const struct output *output, const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return replace_file(output, path, 0666 & ~mask);
    }
    char target[PATH_MAX];
    bool exists = stat(path, &status) == 0;
    for (int stream = STDOUT_FILENO; exists && stream <= STDERR_FILENO; stream++)
        if (is_open_as(&status, stream))
            return write_all(output, stream);
    // Every command of a GitHub step adds to the one summary.
    const char *summary = getenv("GITHUB_STEP_SUMMARY");
    struct stat shared;
    if (exists && summary && stat(summary, &shared) == 0 && is_same_file(&status, &shared))
        return append_to_file(output, path, status.st_size > 0);
    if (!exists || !S_ISREG(status.st_mode) || !realpath(path, target))
        return write_in_place(output, path);
    return replace_file(output, target, status.st_mode & 0777);
}

static int finish(struct output *output)
{
    bool failed = ferror(output->out);
    return fclose(output->out) != 0 || failed ? ENOMEM : 0;
}

bool output_send_to(struct output *output, int descriptor)
{
    int failure = finish(output);
    if (!failure)
        failure = write_all(output, descriptor);
    free(output->data);
    return said_why(descriptor == STDOUT_FILENO ? "standard output" : "standard error", failure);
}

bool output_send(struct output *output, const char *path)
{
    if (output_is_standard(path))
        return output_send_to(output, STDOUT_FILENO);
    int failure = finish(output);
    if (!failure)
        failure = write_path(output, path);
    free(output->data);
    return said_why(path, failure);
}

struct printer output_printer(struct output *output, const char *path, enum colour_choice colour)
{
    return console_printer(output->out, output_is_standard(path) ? STDOUT_FILENO : -1, colour);
}
