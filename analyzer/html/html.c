// Writes the page's shell, and the data that its scripts draw. Nothing from the traced program is written as
// markup: it travels as JSON, and the scripts only ever make text nodes of it.
#include "analyzer/html/html.h"

#include "analyzer/html/view.h"

#include <stdlib.h>
#include <string.h>

#define ASSET(file) ".incbin \"analyzer/html/assets/" file "\"\n"
#define EMBED(name, assets)                                                                                  \
    __asm__(".pushsection .rodata\n" #name ":\n" assets ".byte 0\n.popsection");                             \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(html_style, ASSET("page.css") ASSET("finding.css") ASSET("process.css"));
EMBED(html_script,
      ASSET("dom.js") ASSET("words.js") ASSET("finding.js") ASSET("chart.js") ASSET("flame.js")
          ASSET("step.js") ASSET("savings.js") ASSET("peak.js") ASSET("process.js") ASSET("page.js"));

// Leaves room under 5 MB for the assets.
enum { MAX_DATA_BYTES = 4500000 };

// Inside a script element, only "<" can end the data early. JSON has it only in strings, where this is the
// same.
static const char LESS_THAN[] = "\\u003c";

static size_t escaped_size(const char *json)
{
    size_t size = 0;
    for (; *json; json++)
        size += *json == '<' ? sizeof LESS_THAN - 1 : 1;
    return size;
}

static void write_escaped(FILE *out, const char *json)
{
    for (; *json; json++) {
        if (*json == '<')
            fputs(LESS_THAN, out);
        else
            putc(*json, out);
    }
}

// Fewer entries first, since what remains is then still whole.
static void tighten(struct view_limits *limits)
{
    if (limits->processes > 1) {
        limits->processes /= 2;
        limits->causes = (limits->causes + 1) / 2;
    } else {
        limits->items /= 2;
        limits->text /= 2;
    }
}

// Null when out of memory.
static char *data_that_fits(const json_t *report)
{
    struct view_limits limits = {.processes = 512, .causes = 256, .items = 1024, .text = 1024};
    for (;; tighten(&limits)) {
        json_t *view = view_build(report, &limits);
        char *data = json_dumps(view, JSON_COMPACT | JSON_REAL_PRECISION(12));
        json_decref(view);
        if (!data || escaped_size(data) <= MAX_DATA_BYTES)
            return data;
        free(data);
    }
}

void html_write(FILE *out, const json_t *report)
{
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
            "<title>leaktrace</title>\n<style>\n%s</style>\n</head>\n<body>\n"
            "<p id=\"fallback\">This page is drawn by a script of its own, which has not run. Download the "
            "file and open it in a browser, or use <code>leaktrace report --format text</code>.</p>\n"
            "<template id=\"svg\"><svg></svg></template>\n"
            "<script id=\"data\" type=\"application/json\">",
            html_style);
    char *data = data_that_fits(report);
    write_escaped(out, data ? data : "null");
    free(data);
    fprintf(out, "</script>\n<script>\n\"use strict\";\n%s</script>\n</body>\n</html>\n", html_script);
}
