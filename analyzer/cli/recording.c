#include "analyzer/cli/recording.h"

#include "analyzer/base/text.h"
#include "analyzer/cli/child.h"
#include "analyzer/cli/console.h"
#include "analyzer/cli/library.h"
#include "analyzer/privacy/names.h"
#include "analyzer/report/fields.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

_Static_assert((int)PHRASE_SIZE >= (int)ANALYSIS_ERROR_SIZE, "the analysis writes its errors into a phrase");

struct setting {
    const char *library, *directory, *token, *log;
};

// Runs in the command's process, just before exec.
static void prepare(const void *context)
{
    const struct setting *setting = context;
    const char *others = getenv("LD_PRELOAD");
    char *preload;
    if (asprintf(&preload, "%s%s%s", setting->library, others && *others ? ":" : "", others ? others : "") >=
        0) {
        setenv("LD_PRELOAD", preload, 1);
        free(preload);
    }
    setenv("LEAKTRACE_OUTPUT", setting->directory, 1);
    setenv("LEAKTRACE_COMMAND", setting->token, 1);
    if (setting->log)
        child_log_to(setting->log);
}

// Absolute, because the command may change its working directory before it starts others.
bool recording_choose_directory(char path[PATH_MAX], const char *wanted)
{
    char moment[32], fresh[64], here[PATH_MAX];
    if (!wanted)
        wanted = getenv("LEAKTRACE_OUTPUT");
    if (!wanted || !*wanted) {
        time_t now = time(NULL);
        strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", localtime(&now));
        snprintf(fresh, sizeof fresh, "leaktrace-%s-%d", moment, getpid());
        wanted = fresh;
    }
    if (wanted[0] != '/' && getcwd(here, sizeof here))
        return snprintf(path, PATH_MAX, "%s/%s", here, wanted) < PATH_MAX;
    return snprintf(path, PATH_MAX, "%s", wanted) < PATH_MAX;
}

// Containers and hosts that share a directory can have the same pid at the same moment.
static void choose_token(struct recording *recording)
{
    unsigned long long chance;
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) != sizeof chance)
        chance = (unsigned long long)getpid();
    snprintf(recording->token, sizeof recording->token, "%llx-%llx", (unsigned long long)recording->began,
             chance);
}

uint64_t recording_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

// A variable, or a whole command line in quotes, may stand where the program should. Its values are not
// shown.
static struct phrase why_not_run(const char *word, int failure)
{
    int shown = (int)strcspn(word, failure == ENOENT ? "= " : "");
    if (word[shown] == '=')
        return phrase("%.*s=" HIDDEN_NAME ": variables go before `leaktrace`", shown, word);
    if (ends_with(word, ".py") && !word[shown] && !access(word, R_OK))
        return phrase("%s: a script needs `python` before it", word);
    bool looked_up = failure == ENOENT && !strchr(word, '/');
    return phrase("%.*s%s: %s", shown, word, word[shown] ? " " HIDDEN_NAME : "",
                  looked_up ? "command not found" : strerror(failure));
}

int recording_make(struct recording *recording, char *const *command, const char *directory, const char *log)
{
    char library[PATH_MAX];
    if (!library_find(library))
        return EXIT_ERROR;
    if (!recording_choose_directory(recording->directory, directory))
        return console_error("the path of the trace directory is too long");
    recording->began = recording_clock();
    choose_token(recording);

    struct setting setting = {library, recording->directory, recording->token, log};
    int failure = child_run(command, prepare, &setting, &recording->status);
    if (!failure)
        return 0;
    console_error("cannot run %s", why_not_run(command[0], failure).text);
    return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

void recording_await_background(const struct recording *recording)
{
    enum { MOST_SECONDS = 10, LOOKS_A_SECOND = 20 };
    for (int looks = 0; looks < MOST_SECONDS * LOOKS_A_SECOND; looks++) {
        // Before the first look too, since one that was started last may not have its log yet.
        nanosleep(&(struct timespec){.tv_nsec = 1000 * 1000 * 1000 / LOOKS_A_SECOND}, NULL);
        if (!analysis_is_being_recorded(recording->directory))
            return;
        if (looks == LOOKS_A_SECOND)
            console_error("the command has ended, but not all of its processes: waiting up to %d s",
                          MOST_SECONDS);
    }
}

json_t *directory_report(const char *directory, const struct analysis_options *options, struct phrase *error)
{
    json_t *report = analysis_report(directory, options, error->text);
    console_progress_end();
    return report;
}

json_t *recording_report(const struct recording *recording, const struct analysis_options *options,
                         struct phrase *error)
{
    struct analysis_options own = *options;
    own.since = own.since > recording->began ? own.since : recording->began;
    own.command_began = recording->began;
    own.command_token = recording->token;
    own.until = own.until ? own.until : INT64_MAX;
    json_t *report = directory_report(recording->directory, &own, error);
    if (field_length(report, "processes") > 0 || field_length(report, "warnings") > 0)
        return report;
    struct phrase detail = report ? phrase("%s has only other runs", recording->directory) : *error;
    *error = phrase("the command left no trace (%s). That happens with a static or setuid program, or a "
                    "directory that cannot be written",
                    detail.text);
    json_decref(report);
    return NULL;
}
