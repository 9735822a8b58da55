#include "analyzer/gate/limit.h"

#include "analyzer/report/size.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char DIGITS[] = "0123456789";
static const double LARGEST = 0x1p62;

static const struct period {
    const char *name;
    double seconds; // 0 for a step
} PERIODS[] = {
    {"step", 0}, {"s", 1},       {"sec", 1},  {"second", 1}, {"m", 60},
    {"min", 60}, {"minute", 60}, {"h", 3600}, {"hr", 3600},  {"hour", 3600},
};

// Text pasted from a web page or a document may have no-break spaces.
static const char *skip_spaces(const char *text)
{
    for (;;) {
        if (isspace((unsigned char)*text))
            text += 1;
        else if (strncmp(text, "\u00a0", 2) == 0)
            text += 2;
        else if (strncmp(text, "\u202f", 3) == 0)
            text += 3;
        else
            return text;
    }
}

// Moves past `word` and the spaces after it, if `word` is all of what comes next.
static bool take_word(const char **text, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*text, word, length) != 0 ||
        (isalpha((unsigned char)*word) && isalpha((unsigned char)(*text)[length])))
        return false;
    *text = skip_spaces(*text + length);
    return true;
}

// How many bytes the unit at `text` stands for; 1 if there is none.
static double take_unit(const char **text)
{
    static const char PREFIXES[] = "kmgt";
    for (int power = 1; PREFIXES[power - 1]; power++) {
        char prefix = PREFIXES[power - 1];
        if (take_word(text, phrase("%cb", prefix).text))
            return pow(1000, power);
        if (take_word(text, phrase("%cib", prefix).text) || take_word(text, phrase("%ci", prefix).text) ||
            take_word(text, phrase("%c", prefix).text))
            return pow(1024, power);
    }
    (void)(take_word(text, "bytes") || take_word(text, "byte") || take_word(text, "b"));
    return 1;
}

static const struct period *take_period(const char **text)
{
    if (!take_word(text, "/") && !take_word(text, "per") && !take_word(text, "a"))
        return &PERIODS[0];
    for (size_t i = 0; i < sizeof PERIODS / sizeof *PERIODS; i++)
        if (take_word(text, PERIODS[i].name))
            return &PERIODS[i];
    return NULL;
}

static bool refuse(struct phrase *error, const char *text, const char *why)
{
    *error = phrase("'%s' %s", phrase_shortened(text, 60).text, why);
    return false;
}

// `not_a_size` says how to write one.
static bool parse(const char *text, bool is_rate, const char *not_a_size, struct limit *limit,
                  struct phrase *error)
{
    const char *number = skip_spaces(text);
    number += *number == '+';
    // strtod alone would also take hexadecimal, "inf" and signs.
    char *end;
    double amount = strtod(number, &end);
    size_t length = (size_t)(end - number);
    if (*number == '-')
        return refuse(error, text, "is negative: the smallest limit is 0");
    if (length == 0 || !strchr("0123456789.", *number) || strspn(number, "0123456789.eE+-") < length)
        return refuse(error, text, not_a_size);
    if (*end == ',' && strspn(end + 1, DIGITS) > 0)
        return refuse(error, text,
                      "has a comma, which could mean thousands or a fraction: write 1500 or 1.5");

    const char *rest = skip_spaces(end);
    double unit = take_unit(&rest);
    const struct period *period = is_rate ? take_period(&rest) : &PERIODS[0];
    if (!period || *rest)
        return refuse(error, text, not_a_size);
    if (unit == 1 && amount != floor(amount))
        return refuse(error, text, "is a fraction of a byte: add a unit, as in 1.5MiB");
    if (amount * unit > LARGEST)
        return refuse(error, text, "is too large");

    limit->kind = period->seconds > 0 ? LIMIT_PER_MINUTE : LIMIT_PER_STEP;
    limit->bytes = amount * unit * (period->seconds > 0 ? 60 / period->seconds : 1);
    return true;
}

bool limit_parse(const char *text, struct limit *limit, struct phrase *error)
{
    return parse(text, true, "is not a size: write it like 64KiB (a step) or 1MiB/min", limit, error);
}

bool size_parse(const char *text, double *bytes, struct phrase *error)
{
    struct limit limit = {0};
    bool valid = parse(text, false, "is not a size: write it like 800MiB or 12GiB", &limit, error);
    *bytes = limit.bytes;
    return valid;
}

struct phrase limit_phrase(const struct limit *limit)
{
    return phrase("%s a %s", size_phrase(limit->bytes).text,
                  limit->kind == LIMIT_PER_MINUTE ? "minute" : "step");
}

// The sign is needed, since 0.1 could mean two things.
bool percentage_parse(const char *text, double *share, struct phrase *error)
{
    char *end;
    *share = strtod(text, &end) / 100;
    *error = phrase("'%s' is not a percentage: write it like 10%%", text);
    return end > text && end == text + strspn(text, "0123456789.") && !strcmp(end, "%") && isfinite(*share);
}
