#include "analyzer/cli/commands.h"

#include "analyzer/base/text.h"
#include "analyzer/cli/library.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/recording.h"
#include "analyzer/cli/stopwatch.h"
#include "analyzer/live/inject.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/holders_text.h"
#include "analyzer/report/size.h"
#include "analyzer/report/text.h"
#include "schemas/trace_format.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const double POLL_SECONDS = 0.01, START_SECONDS = 10, ANSWER_SECONDS = 150;

struct attachment {
    int pid;
    char directory[PATH_MAX];
    bool made_directory;
    struct phrase lease_path;
    int lease;
    struct visitor visitor;
};

static bool is_untraced(int pid)
{
    struct pool pool = {0};
    const char *log = target_log(&pool, pid);
    if (log)
        console_error(
            "process %d is being traced already. Use `leaktrace report`, `watch` or `snapshot` on %.*s", pid,
            (int)(file_name_of(log) - log - 1), log);
    pool_release(&pool);
    return !log;
}

// It follows the real one.
static unsigned effective_id(const char *status, const char *key)
{
    const char *ids = target_field(status, key);
    return (unsigned)strtoul(ids + strcspn(ids, "\t"), NULL, 10);
}

// The process writes the trace itself, so under sudo what is made here must be its user's.
static bool hand_over(int pid, const char *path)
{
    struct pool pool = {0};
    const char *status = target_read(&pool, pid, "status");
    bool is_theirs = geteuid() || !lchown(path, effective_id(status, "Uid:"), effective_id(status, "Gid:"));
    pool_release(&pool);
    return is_theirs;
}

// Without it the trace is as good, so a failure is not reported.
static void write_ignore_file(const char *directory)
{
    FILE *file = fopen(phrase("%s/" IGNORE_FILE, directory).text, "wxe");
    if (!file)
        return;
    fputs(IGNORE_EVERYTHING, file);
    fclose(file);
}

static void remove_unused_directory(const char *directory)
{
    unlink(phrase("%s/" IGNORE_FILE, directory).text);
    if (rmdir(directory) != 0)
        write_ignore_file(directory);
}

static bool make_directory(struct attachment *attachment, const char *wanted)
{
    char *path = attachment->directory;
    if (!recording_choose_directory(path, wanted))
        return !console_error("the path of the trace directory is too long");
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    attachment->made_directory = !mkdir(path, 0700);
    if (attachment->made_directory)
        write_ignore_file(path);
    if (attachment->made_directory ? !hand_over(attachment->pid, path) : errno != EEXIST)
        return !console_error("cannot make the trace directory %s: %s", path, strerror(errno));
    return true;
}

static bool shares_files(const struct attachment *attachment, const char *library)
{
    char error[TARGET_ERROR_SIZE];
    bool sees_library = target_sees(attachment->pid, library);
    bool sees_directory = target_sees(attachment->pid, attachment->directory);
    if (target_is_gone(attachment->pid, -1, error))
        return !console_error("%s", error);
    if (!sees_library)
        return !console_error(
            "process %d does not see %s, as in another container. Run leaktrace in there, with "
            "`docker exec` or `kubectl exec`",
            attachment->pid, library);
    if (!sees_directory)
        return !console_error(
            "process %d does not see %s. Choose a directory that you share with it, with -o", attachment->pid,
            attachment->directory);
    return true;
}

static bool take_lease(struct attachment *attachment)
{
    attachment->lease_path = phrase("%s/%d" LEASE_SUFFIX, attachment->directory, attachment->pid);
    const char *path = attachment->lease_path.text;
    int lease = open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644);
    if (lease >= 0 && !fchmod(lease, 0644) && !flock(lease, LOCK_EX | LOCK_NB))
        return (attachment->lease = lease) >= 0;
    console_error("cannot lock %s: %s", path,
                  errno == EWOULDBLOCK ? "another attach has it" : strerror(errno));
    if (lease >= 0)
        close(lease);
    return false;
}

static void end_lease(struct attachment *attachment)
{
    if (attachment->lease >= 0) {
        unlink(attachment->lease_path.text);
        close(attachment->lease);
    }
    attachment->lease = -1;
}

static bool begin(struct attachment *attachment, const char *library)
{
    char error[TARGET_ERROR_SIZE];
    int pid = attachment->pid;
    attachment->visitor = inject_visitor(pid, VISIT_RECORD, library, attachment->directory, error);
    if (attachment->visitor.memory < 0)
        return !console_error("%s", error);
    for (double began = stopwatch_now();; stopwatch_sleep(POLL_SECONDS)) {
        enum visitor_news news = visitor_news(&attachment->visitor, error);
        if (news == VISITOR_RECORDING)
            return true;
        if (news == VISITOR_FAILED)
            return !console_error("cannot record process %d: %s", pid, error);
        if (news == VISITOR_LOST)
            return !console_error("%s", error);
        if (stopwatch_was_stopped())
            return !console_error("interrupted before process %d was recorded", pid);
        if (stopwatch_now() - began > (news == VISITOR_ABSENT ? START_SECONDS : ANSWER_SECONDS))
            return !console_error(
                "the tracer did not get to run in process %d. It may be stuck in a call that keeps "
                "the GIL",
                pid);
    }
}

// False if there is no snapshot, and one may yet come.
static bool print_holders(const struct attachment *attachment, const struct analysis_options *analysis,
                          const struct options *options)
{
    char error[ANALYSIS_ERROR_SIZE];
    struct holder_query query = {.tensors = true, .limit = options->query.limit};
    json_t *answer = analysis_holders(attachment->directory, analysis, &query, error);
    console_progress_end();
    if (!answer && attachment->lease >= 0)
        return false;
    struct output output;
    output_open(&output);
    struct printer printer = console_printer(output.out, STDOUT_FILENO, options->colour);
    if (field_length(answer, "holders") > 0)
        holders_print(&printer, field(answer, "holders"), false);
    else
        printer_prose(&printer, 0, STYLE_PLAIN, "%s",
                      answer ? "No tensors were found."
                             : "No snapshot could be taken, so it is not known who holds what now.");
    printer_newline(&printer);
    json_decref(answer);
    output_send_to(&output, STDOUT_FILENO);
    return true;
}

// Returns once the visitor has gone, which it also does with its process.
static void wait_for_visitor(const struct attachment *attachment, double until)
{
    char error[TARGET_ERROR_SIZE];
    while (stopwatch_now() < until && !stopwatch_was_stopped() &&
           visitor_news(&attachment->visitor, error) == VISITOR_RECORDING)
        stopwatch_sleep(POLL_SECONDS);
}

static int print_report(const struct attachment *attachment, const struct analysis_options *analysis,
                        const struct options *options)
{
    struct phrase error;
    json_t *report = directory_report(attachment->directory, analysis, &error);
    if (!report)
        return console_error("%s", error.text);
    struct output output;
    output_open(&output);
    struct printer printer = console_printer(output.out, STDOUT_FILENO, options->colour);
    text_print_report(&printer, report, options->all);
    json_decref(report);
    return output_send_to(&output, STDOUT_FILENO) ? 0 : EXIT_ERROR;
}

int command_attach(const struct options *options)
{
    char library[PATH_MAX], error[TARGET_ERROR_SIZE];
    struct analysis_options analysis = options->analysis;
    struct attachment attachment = {analysis.pid, .lease = -1, .visitor.memory = -1};
    if (!target_check(attachment.pid, error))
        return console_error("%s", error);
    analysis.since = recording_clock();
    analysis.until = INT64_MAX;
    stopwatch_catch_interrupts();
    bool is_recording = is_untraced(attachment.pid) && library_find(library) &&
                        make_directory(&attachment, options->output) && shares_files(&attachment, library) &&
                        take_lease(&attachment) && begin(&attachment, library);
    bool has_holders = false;
    if (is_recording) {
        double until = stopwatch_now() + options->seconds;
        console_error("recording process %d into %s, until Ctrl-C%s", attachment.pid, attachment.directory,
                      options->seconds < INFINITY
                          ? phrase(" or for %s", duration_phrase(options->seconds).text).text
                          : "");
        // The first snapshot of a large heap may take far longer than that.
        stopwatch_unlock_at_end(attachment.lease, options->seconds);
        has_holders = print_holders(&attachment, &analysis, options);
        wait_for_visitor(&attachment, until);
        stopwatch_unlock_at_end(-1, 0);
    }
    end_lease(&attachment);
    stopwatch_catch_interrupts();
    if (is_recording)
        wait_for_visitor(&attachment, stopwatch_now() + ANSWER_SECONDS);
    else if (attachment.made_directory)
        remove_unused_directory(attachment.directory);
    visitor_forget(&attachment.visitor);
    stopwatch_release_interrupts();
    if (is_recording && !has_holders)
        print_holders(&attachment, &analysis, options);
    return is_recording ? print_report(&attachment, &analysis, options) : EXIT_ERROR;
}
