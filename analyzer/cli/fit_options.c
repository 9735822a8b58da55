#include "analyzer/cli/fit_options.h"

#include <stdlib.h>
#include <string.h>

static const double LARGEST_SIZE = 1e9;

// It must end at `stop`.
static bool read_size(const char *text, char stop, double *size)
{
    char *end;
    *size = strtod(text, &end);
    return *end == stop && end == text + strspn(text, "0123456789.") && *size >= 1 / LARGEST_SIZE &&
           *size <= LARGEST_SIZE;
}

bool fit_take_size(const char *text, double *size, struct phrase *error)
{
    *error = phrase("'%s' is not a number above 0 and up to %.0f, such as a batch size", text, LARGEST_SIZE);
    return read_size(text, '\0', size);
}

bool fit_take_run(struct fit_query *query, const char *word, struct phrase *error)
{
    double size;
    *error = phrase("'%s' is not SIZE=DIR, as in 8=trace for a run with a batch of 8", word);
    if (!read_size(word, '=', &size) || !strchr(word, '=')[1])
        return false;
    *error = phrase("fit takes at most %d runs", MOST_FIT_RUNS);
    if (query->count == MOST_FIT_RUNS)
        return false;
    size_t at = query->count++;
    for (; at && query->runs[at - 1].size > size; at--)
        query->runs[at] = query->runs[at - 1];
    query->runs[at] = (struct fit_run){size, strchr(word, '=') + 1};
    *error = phrase("two runs have the size %g", size);
    return !at || query->runs[at - 1].size != size;
}

bool fit_is_complete(const struct fit_query *query, struct phrase *error)
{
    *error = phrase("%s", query->count < 2 ? "fit needs runs at two sizes or more, as in 2=trace-a 4=trace-b"
                                           : "fit needs either --at SIZE or --limit BYTES");
    return query->count >= 2 && (query->at > 0) != (query->limit > 0);
}
