#include "analyzer/cli/console.h"

#include "analyzer/report/phrase.h"
#include "analyzer/report/safe_text.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { NARROWEST = 60, LONGEST_PROGRESS = 40 };

static const double PROGRESS_DELAY = 0.5, PROGRESS_INTERVAL = 0.1;
static const char CLEAR_LINE[] = "\r\033[K";

static struct {
    double due; // when to draw next; 0 before an analysis has begun
    bool drawn;
} progress;

int console_error(const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    fputs("leaktrace: ", stderr);
    safe_text_write(stderr, length < 0 ? "out of memory" : message, TEXT_TERMINAL);
    fputc('\n', stderr);
    fflush(stderr);
    if (length >= 0)
        free(message);
    return EXIT_ERROR;
}

bool console_understands_escapes(int descriptor)
{
    const char *terminal = getenv("TERM");
    return isatty(descriptor) && !(terminal && strcmp(terminal, "dumb") == 0);
}

struct printer console_printer(FILE *out, int descriptor, enum colour_choice colour)
{
    struct printer printer = printer_plain(out);
    const char *no_colour = getenv("NO_COLOR");
    printer.colour =
        colour == COLOUR_ALWAYS ||
        (colour == COLOUR_AUTO && console_understands_escapes(descriptor) && !(no_colour && *no_colour));
    struct winsize window;
    if (ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col >= NARROWEST &&
        window.ws_col < printer.width)
        printer.width = window.ws_col;
    return printer;
}

static void draw_progress(const char *what, double fraction)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (progress.due == 0)
        progress.due = console_understands_escapes(STDERR_FILENO) ? now + PROGRESS_DELAY : INFINITY;
    if (now < progress.due)
        return;
    progress.due = now + PROGRESS_INTERVAL;
    progress.drawn = true;
    fprintf(stderr, "%sleaktrace: ", CLEAR_LINE);
    safe_text_write(stderr, phrase_shortened(what, LONGEST_PROGRESS).text, TEXT_TERMINAL);
    fprintf(stderr, " %.0f%%", 100 * fraction);
    fflush(stderr);
}

void console_progress(const char *what, double fraction)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // the analyzer's threads all report
    pthread_mutex_lock(&lock);
    draw_progress(what, fraction);
    pthread_mutex_unlock(&lock);
}

void console_progress_end(void)
{
    if (progress.drawn) {
        fputs(CLEAR_LINE, stderr);
        fflush(stderr);
    }
    progress.due = 0;
    progress.drawn = false;
}
