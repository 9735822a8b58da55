// Renders the JSON report on standard input, so that tests can draw reports that no small program would give.
#include "analyzer/html/html.h"

int main(void)
{
    json_error_t error;
    json_t *report = json_loadf(stdin, 0, &error);
    if (!report) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    html_write(stdout, report);
    json_decref(report);
    return 0;
}
