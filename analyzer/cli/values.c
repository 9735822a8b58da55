#include "analyzer/cli/values.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";
static const long double NANOSECONDS = 1e9L, LATEST_TIME = 9e9L;

bool take_count(const char *text, int least, int *count, struct phrase *error)
{
    long long value = strtoll(text, NULL, 10);
    bool valid = !text[strspn(text, DIGITS)] && value >= least && value <= INT_MAX;
    *count = valid ? (int)value : 0;
    *error = phrase("'%s' is not a whole number from %d to %d", text, least, INT_MAX);
    return valid;
}

static bool take_seconds(const char *text, long double *seconds)
{
    char *end;
    *seconds = strtold(text, &end);
    return !*end && !text[strspn(text, "0123456789.")] && *seconds <= LATEST_TIME;
}

bool take_time(const char *text, uint64_t *nanoseconds, struct phrase *error)
{
    long double seconds;
    bool valid = take_seconds(text, &seconds) && seconds * NANOSECONDS >= 1;
    *nanoseconds = valid ? (uint64_t)(seconds * NANOSECONDS) : 0;
    *error = phrase("'%s' is not a Unix time in seconds, such as `date +%%s.%%N` prints", text);
    return valid;
}

bool take_timeout(const char *text, double *timeout, struct phrase *error)
{
    long double seconds;
    bool valid = take_seconds(text, &seconds);
    *timeout = (double)seconds;
    *error = phrase("'%s' is not a number of seconds", text);
    return valid;
}

bool take_colour(const char *text, enum colour_choice *colour, struct phrase *error)
{
    static const char *const NAMES[] = {
        [COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never"};
    for (*colour = COLOUR_AUTO; *colour <= COLOUR_NEVER; ++*colour)
        if (strcmp(text, NAMES[*colour]) == 0)
            return true;
    *error = phrase("'%s' is not one of: auto always never", text);
    return false;
}

bool take_shape(char *text, struct phrase *error)
{
    *error = phrase("'%s' is not a shape: write it like 64,3,224,224, with * for any one size", text);
    char *to = text;
    const char *from = text + strspn(text, "[( ");
    for (size_t length; (length = *from == '*' ? 1 : strspn(from, DIGITS)) > 0;) {
        size_t separator = strspn(from + length, ",x ");
        if (to > text)
            *to++ = ',';
        memmove(to, from, length);
        to += length;
        from += length + separator;
        if (separator == 0)
            break;
    }
    bool valid = !from[strspn(from, "]) ")];
    *to = '\0';
    return valid;
}
