#include "analyzer/cli/commands.h"

#include "analyzer/base/text.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/stopwatch.h"
#include "analyzer/live/headroom.h"
#include "analyzer/live/target.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/watch_text.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

// It shares the machine with a program in trouble, so it rests this many times as long as it works.
static const double REST = 9, LEAST_REST_SECONDS = 1;

// Without a terminal, the longest that a log goes without a line about each thing.
static const double REPEAT_SECONDS = 5;

enum { USUAL_LINES = 24, HEADING_LINES = 3 };

static void add_figures_from_this_host(json_t *process, const char *directory)
{
    struct pool pool = {0};
    int pid = (int)field_integer(process, "pid");
    const char *log = field_is(process, "ended", "running") ? target_log(&pool, pid) : NULL;
    if (log && !access(pool_format(&pool, "%s/%s", directory, file_name_of(log)), F_OK)) {
        struct headroom room = headroom_of(pid);
        double resident = 1024 * strtod(target_field(target_read(&pool, pid, "status"), "VmRSS:"), NULL);
        json_object_update_new(process, json_pack("{sf sf sf}", "resident_now", resident, "headroom",
                                                  room.left, "limit", room.limit));
    }
    pool_release(&pool);
}

static bool show(const struct options *options, const json_t *rows, json_t *shown)
{
    char clock[16];
    strftime(clock, sizeof clock, "%H:%M:%S", localtime(&(time_t){time(NULL)}));
    struct output output;
    output_open(&output);
    struct printer printer = console_printer(output.out, STDOUT_FILENO, options->colour);
    if (!console_understands_escapes(STDOUT_FILENO)) {
        watch_print_changes(&printer, rows, shown, clock);
    } else if (json_object_size(rows)) { // the last picture stays
        struct winsize window = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
        fputs("\033[H\033[J\033[?7l", output.out); // clear, and do not wrap
        printer_text(&printer, STYLE_DIM, "%s   %s   Ctrl-C leaves the program running", clock,
                     options->directory);
        printer_newline(&printer);
        printer_gap(&printer);
        watch_print_screen(&printer, rows, (window.ws_row ? window.ws_row : USUAL_LINES) - HEADING_LINES);
        fputs("\033[?7h", output.out);
    }
    return output_send_to(&output, STDOUT_FILENO);
}

// Returns how many rows there are, or -1.
static long look(const struct options *options, json_t *shown)
{
    char error[ANALYSIS_ERROR_SIZE];
    struct analysis_options analysis = options->analysis;
    analysis.progress = NULL;
    json_t *report = analysis_report(options->directory, &analysis, error);
    if (!report) {
        console_error("%s", error);
        return -1;
    }
    FOR_EACH (process, field(report, "processes"))
        add_figures_from_this_host(process, options->directory);
    json_t *rows = watch_rows(report);
    long count = show(options, rows, shown) ? (long)json_object_size(rows) : -1;
    json_decref(rows);
    json_decref(report);
    return count;
}

int command_watch(const struct options *options)
{
    json_t *shown = json_object();
    double until = stopwatch_now() + options->seconds;
    double last_whole = stopwatch_now();
    long rows = 0, looks = 0;
    stopwatch_catch_interrupts();
    do {
        double began = stopwatch_now();
        if (began - last_whole >= REPEAT_SECONDS) {
            watch_repeat_all(shown);
            last_whole = began;
        }
        if ((rows = look(options, shown)) <= 0)
            break;
        looks++;
        stopwatch_sleep(
            fmin(fmax(LEAST_REST_SECONDS, REST * (stopwatch_now() - began)), until - stopwatch_now()));
    } while (stopwatch_now() < until && !stopwatch_was_stopped());
    json_decref(shown);
    if (rows == 0)
        console_error("no process of the trace in %s is %s. `leaktrace report` reads it", options->directory,
                      looks ? "being recorded any more" : "running");
    return rows < 0 || !looks ? EXIT_ERROR : 0;
}
