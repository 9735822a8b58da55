#include "analyzer/gate/peak_words.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/place.h"
#include "analyzer/report/size.h"
#include "analyzer/report/vocabulary.h"

enum { MOST_LINES = 5, LONGEST_SOURCE = 100 };

static const double SMALLEST_SHARE = 0.02; // of the figure that is over its limit

double peak_role_bytes(const json_t *peak, const char *role)
{
    FOR_EACH (row, field(peak, "roles"))
        if (field_is(row, "role", role))
            return field_number(row, "bytes");
    return 0;
}

static const char *const LIMITS[] = {"max_peak", "max_peak_rise", "max_peak_growth"};

static struct phrase limit_words(const json_t *result, const char *limit)
{
    double value = field_number(result, limit);
    if (!strcmp(limit, "max_peak_growth"))
        return phrase("more than %g%% above the baseline's", 100 * value);
    return phrase(!strcmp(limit, "max_peak") ? "above %s" : "more than %s above the start",
                  size_phrase(value).text);
}

void peak_words_passed(struct phrase *summary, const json_t *result)
{
    for (size_t i = 0; i < sizeof LIMITS / sizeof *LIMITS; i++)
        if (field(result, LIMITS[i]))
            phrase_append(summary, ", and no peak %s", limit_words(result, LIMITS[i]).text);
}

void peak_words_failed(struct phrase *summary, const json_t *result)
{
    for (size_t i = 0; i < sizeof LIMITS / sizeof *LIMITS; i++) {
        bool is_over = false;
        FOR_EACH (excess, field(result, "over_peak"))
            is_over |= field_is(excess, "limit", LIMITS[i]);
        if (is_over)
            phrase_append(summary, "%sThe peak is %s.", *summary->text ? " " : "",
                          limit_words(result, LIMITS[i]).text);
    }
}

static json_t *line_sentence(struct phrase figure, const json_t *site)
{
    return json_sprintf("%s at %s (%s)%s%s", figure.text, place_brief(site).text,
                        vocabulary_words("role", field_text(site, "role")), field(site, "source") ? ": " : "",
                        phrase_shortened(field_text(site, "source"), LONGEST_SOURCE).text);
}

static void add_growth(json_t *sentences, const char *who, const json_t *excess)
{
    double now = field_number(excess, "bytes"), before = field_number(excess, "baseline_bytes");
    json_array_append_new(
        sentences,
        json_sprintf("%s peaks at %s %s on %s, against the baseline's %s%s.", who, size_phrase(now).text,
                     field_flag(excess, "of_tensors") ? "of tensors" : "beside its imports",
                     field_text(excess, "device"), size_phrase(before).text,
                     before > 0 ? phrase(" (+%.0f%%)", 100 * (now / before - 1)).text : ""));
    FOR_EACH (site, field(excess, "sites")) {
        double gain = field_number(site, "after_bytes") - field_number(site, "before_bytes");
        if (site_index < MOST_LINES && *place_brief(site).text)
            json_array_append_new(sentences, line_sentence(phrase("+%s", size_phrase(gain).text), site));
    }
}

// Imports are in every peak and no line of the program changes them, so they are only summed.
static void add_size(json_t *sentences, const char *who, const json_t *excess, const json_t *peak,
                     bool with_lines)
{
    double bytes = field_number(excess, "bytes"), imports = peak_role_bytes(peak, "imports");
    bool is_rise = field_is(excess, "limit", "max_peak_rise");
    struct phrase words = phrase("%s peaks at %s%s on %s", who, size_phrase(bytes).text,
                                 is_rise ? " above its start" : "", field_text(excess, "device"));
    if (!is_rise && imports >= SMALLEST_SHARE * bytes)
        phrase_append(&words, ", of which %s is imports and start-up", size_phrase(imports).text);
    json_array_append_new(sentences,
                          json_sprintf("%s. `leaktrace peak` shows what would lower it.", words.text));
    size_t shown = 0;
    FOR_EACH (site, field(peak, "sites"))
        if (with_lines && !field_is(site, "role", "imports") && *place_brief(site).text &&
            field_number(site, "bytes") >= SMALLEST_SHARE * (is_rise ? bytes : bytes - imports) &&
            shown++ < MOST_LINES)
            json_array_append_new(sentences, line_sentence(size_phrase(field_number(site, "bytes")), site));
}

void peak_words_excess(json_t *sentences, const struct roster *roster, const json_t *excess, bool with_lines)
{
    const json_t *process = roster_find(roster, field_text(excess, "process"));
    struct phrase who = roster_name(roster, process);
    if (field_is(excess, "limit", "max_peak_growth")) {
        add_growth(sentences, who.text, excess);
        return;
    }
    FOR_EACH (peak, field(process, "peaks"))
        if (field_is(peak, "device", field_text(excess, "device"))) {
            add_size(sentences, who.text, excess, peak, with_lines);
            return;
        }
}
