#include "analyzer/report/growth_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/handles_text.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"

#include <math.h>
#include <string.h>

enum { SLIGHT = 1 << 20, MILLION = 1000 * 1000, SECONDS_A_DAY = 24 * 3600 };

// A rate is fitted and a repeat is measured, so the two differ a little even when they are the same thing.
static const double SAME_FIGURE = 0.1;

static const struct {
    const char *why, *words;
} REASONS[] = {
    {"bounded", "It is still filling, but its container has a bound."},
    {"levelled_off", "It stopped rising while the work went on, as a full cache or a loaded data set does."},
    {"too_few_repeats",
     "It rose only twice, and a leak takes three repeats to show. A longer run would tell."},
    {"used", "It is collected, and used once it is complete."},
    {"cache", "It is in a library's cache."},
};

// A file alone does not say what ran.
static struct phrase repeated_line(const json_t *repeats)
{
    return field_integer(repeats, "line") > 0 ? place_brief(repeats) : phrase("%s", "");
}

struct phrase growth_unit(const json_t *finding)
{
    const json_t *repeats = field(finding, "repeats");
    if (!repeats)
        return phrase("%s", "");
    struct phrase line = repeated_line(repeats);
    struct phrase words =
        phrase("%s each", handles_only(finding) ? handles_phrase(finding, "each").text
                                                : size_phrase(field_number(repeats, "bytes_each")).text);
    long long runs = field_integer(repeats, "out_of");
    if (*line.text && !runs)
        phrase_append(&words, " time %s ran", line.text);
    phrase_append(&words, ", %s", phrase_count(field_integer(repeats, "count"), "time").text);
    if (runs)
        phrase_append(&words, " in %s", phrase_count(runs, "run").text);
    return words;
}

// Its repeats are its steps, so that its rate would only give the unit's figure again.
static bool is_once_a_step(const json_t *finding)
{
    double each = field_number(field(finding, "repeats"), "bytes_each");
    return each > 0 && fabs(field_number(finding, "bytes_per_step") - each) <= SAME_FIGURE * each;
}

struct phrase growth_rate(const json_t *finding)
{
    bool is_out_of_step = field(field(finding, "repeats"), "out_of") || field_flag(finding, "own_steps");
    if (is_once_a_step(finding))
        return phrase("%s", is_out_of_step ? "" : "once a step");
    long long steps = field_integer(finding, field(finding, "steps_grown") ? "steps_grown" : "steps");
    if (field_number(finding, "bytes_per_step") > 0)
        return phrase("%s over %s", rate_phrase(finding).text, phrase_count(steps, "step").text);
    bool by_time = !field(finding, "repeats") && field_number(finding, "bytes_per_second") > 0;
    return by_time ? rate_phrase(finding) : phrase("%s", "");
}

bool growth_is_slight(const json_t *finding)
{
    const json_t *site = json_array_get(field(finding, "sites"), 0);
    bool has_line = field(finding, "culprit") || field_length(finding, "suspects") ||
                    (field_integer(site, "line") && !field(site, "package"));
    return field_number(finding, "bytes") < SLIGHT && !field(finding, "handles") &&
           (field_flag(finding, "bounded") || !field_length(finding, "path") || !has_line);
}

static struct phrase in_the_long_run(const json_t *finding)
{
    const json_t *repeats = field(finding, "repeats");
    double per_step = field_number(finding, "bytes_per_step"), each = field_number(repeats, "bytes_each"),
           per_second = field_number(finding, "bytes_per_second");
    if (per_step > 0)
        return phrase("%s per million steps", size_phrase(MILLION * per_step).text);
    if (each > 0 && *repeated_line(repeats).text)
        return phrase("%s per million times that %s runs", size_phrase(MILLION * each).text,
                      repeated_line(repeats).text);
    if (each > 0)
        return phrase("%s per million repeats", size_phrase(MILLION * each).text);
    return per_second > 0 ? phrase("%s a day", size_phrase(SECONDS_A_DAY * per_second).text)
                          : phrase("%s", "");
}

struct phrase growth_projection(const json_t *finding)
{
    if (growth_is_slight(finding) || field_flag(finding, "bounded"))
        return phrase("%s", "");
    struct phrase words = in_the_long_run(finding);
    if (field(finding, "seconds_to_limit"))
        phrase_append(&words, "; memory runs out in %s",
                      duration_phrase(field_number(finding, "seconds_to_limit")).text);
    return words;
}

struct phrase growth_use(const json_t *finding)
{
    struct phrase reader = place_brief(field(finding, "read_at"));
    if (field_is(finding, "use", "never_read"))
        return field_flag(finding, "graphs")
                   ? phrase("No backward pass used these graphs after the repeat that made them.")
                   : phrase("These tensors were never read again.");
    if (!field_is(finding, "use", "read"))
        return phrase("%s", "");
    if (field_flag(finding, "graphs"))
        return phrase(
            "Later backward passes ran through parts of these graphs. Detach only what no loss needs.");
    return phrase("They are read%s%s.", *reader.text ? " at " : " again", reader.text);
}

const char *growth_kind(const char *list, const json_t *finding)
{
    return !strcmp(list, "leaks") && field_flag(finding, "read_while_growing") ? "grows" : list;
}

struct phrase growth_error(const json_t *finding)
{
    const json_t *error = field(finding, "left_by_error");
    long long count = field_integer(error, "count");
    return phrase("It was left by %s that raised an exception at %s.",
                  count == 1 ? "a call" : phrase_count(count, "call").text, place_brief(error).text);
}

struct phrase growth_frozen(const json_t *finding)
{
    struct phrase place = place_brief(field(field(finding, "frozen"), "at"));
    return phrase("It is garbage that was frozen by gc.freeze()%s%s, so gc.collect() will never free it.",
                  *place.text ? " at " : "", place.text);
}

struct phrase growth_why_kept(const json_t *finding)
{
    if (field(finding, "left_by_error"))
        return growth_error(finding);
    if (field(finding, "frozen"))
        return growth_frozen(finding);
    if (field_is(finding, "why_kept", "bounded") && field_is(finding, "reach", "awaiting_gc"))
        return phrase("It is garbage that Python's collector frees from time to time.");
    if (field_is(finding, "why_kept", "bounded") && field(finding, "turnover"))
        return field_is(finding, "turnover", "emptied")
                   ? phrase("It is emptied again and again.")
                   : phrase("It replaces its old items, and does not get larger.");
    if (field(finding, "why_kept") && field_is(finding, "cause", "copy_on_write"))
        return phrase("Workers copy the pages of these objects on write, each at most what the parent has.");
    if (field(finding, "why_kept") && field_is(finding, "cause", "fragmentation"))
        return phrase("It is free memory that malloc keeps, as the heap fragments.");
    if (field_is(finding, "why_kept", "levelled_off") && field_flag(finding, "let_go"))
        return phrase("It was freed later, while the work went on.");
    for (size_t i = 0; i < sizeof REASONS / sizeof *REASONS; i++)
        if (field_is(finding, "why_kept", REASONS[i].why))
            return phrase("%s", REASONS[i].words);
    return phrase("%s", field_text(finding, "why_kept"));
}
