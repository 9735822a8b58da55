#include "analyzer/report/cause.h"

#include "analyzer/base/pool.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/size.h"
#include "analyzer/report/twins.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_OUTLIERS = 4 };

// Ranks run the same code on different data, so their sizes are seldom equal.
static const double OUTLIER_RATIO = 1.5;

void group_add(json_t *groups, const char *key, json_t *item)
{
    if (!json_object_get(groups, key))
        json_object_set_new(groups, key, json_array());
    json_array_append(json_object_get(groups, key), item);
}

json_t *groups_finish(json_t *groups)
{
    json_t *all = json_array();
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        json_array_append(all, json_object_iter_value(at));
    json_decref(groups);
    return all;
}

json_t *causes_from(const json_t *findings)
{
    json_t *groups = json_object();
    FOR_EACH (finding, findings) {
        // Host and device memory behind one reference differ too much in size to share a headline.
        bool on_host = field_is(finding, "device", "cpu");
        group_add(groups, phrase("%d %s", on_host, twins_key(finding).text).text, finding);
    }
    return groups_finish(groups);
}

const json_t *cause_typical(const json_t *cause)
{
    // A report's findings are sorted, so a cause's are too.
    return json_array_get(cause, (json_array_size(cause) - 1) / 2);
}

const json_t *cause_clearest(const json_t *cause)
{
    if (field_length(cause_typical(cause), "path") == 0 || field(cause_typical(cause), "holder_seen_in"))
        FOR_EACH (finding, cause)
            if (field_length(finding, "path") > 0 && !field(finding, "holder_seen_in"))
                return finding;
    return cause_typical(cause);
}

// A new object of the cause's processes, by id.
static json_t *processes_of(const struct roster *roster, const json_t *cause)
{
    json_t *members = json_object();
    FOR_EACH (finding, cause)
        json_object_set(members, field_text(finding, "process"),
                        roster_find(roster, field_text(finding, "process")));
    return members;
}

struct phrase cause_who(const struct roster *roster, const json_t *cause)
{
    json_t *members = groups_finish(processes_of(roster, cause));
    const json_t *first = json_array_get(members, 0);
    bool only_choice = json_array_size(roster->processes) == 1 ||
                       (roster->with_steps == 1 && process_has_steps(first) && !field(first, "rank"));
    bool obvious = json_array_size(members) == 1 && only_choice;
    struct phrase words = obvious ? phrase("%s", "") : roster_name_all(roster, members);
    json_decref(members);
    return words;
}

struct phrase cause_devices(const json_t *cause)
{
    json_t *devices = json_object();
    FOR_EACH (finding, cause)
        json_object_set_new(devices, field_text(finding, "device"), json_null());
    size_t count = json_object_size(devices);
    json_decref(devices);
    return count > 1 ? phrase_count((long long)count, "GPU")
                     : phrase("%s", field_text(cause_typical(cause), "device"));
}

static bool is_rank(const struct roster *roster, const json_t *process)
{
    return field(process, "rank") && process_has_steps(process) && !roster_is_worker(roster, process);
}

static void add_absences(json_t *sentences, const struct roster *roster, const json_t *cause)
{
    json_t *present = json_object(), *absent = json_array();
    FOR_EACH (finding, cause) {
        const json_t *process = roster_find(roster, field_text(finding, "process"));
        if (is_rank(roster, process))
            json_object_set_new(present, phrase("%lld", field_integer(process, "rank")).text, json_null());
    }
    if (json_object_size(present) > 0)
        FOR_EACH (process, roster->processes)
            if (is_rank(roster, process) &&
                !json_object_get(present, phrase("%lld", field_integer(process, "rank")).text))
                json_array_append(absent, process);
    if (json_array_size(absent) > 0)
        json_array_append_new(sentences,
                              json_sprintf("Not reported for %s.", roster_name_all(roster, absent).text));
    json_decref(present);
    json_decref(absent);
}

static const char *size_measure(const json_t *finding)
{
    if (field_number(finding, "bytes_per_step") > 0)
        return "bytes_per_step";
    bool by_time = !field(finding, "repeats") && field_number(finding, "bytes_per_second") > 0;
    return by_time ? "bytes_per_second" : "bytes";
}

static bool is_outlier(double size, double typical)
{
    return size > typical * OUTLIER_RATIO || size < typical / OUTLIER_RATIO;
}

json_t *cause_outliers(const struct roster *roster, const json_t *cause)
{
    json_t *sentences = json_array();
    const char *measure = size_measure(cause_typical(cause));
    double typical = field_number(cause_typical(cause), measure);
    long long outliers = 0;
    FOR_EACH (finding, cause) {
        double size = field_number(finding, measure);
        if (!is_outlier(size, typical) || ++outliers > MOST_OUTLIERS)
            continue;
        struct phrase who = roster_name(roster, roster_find(roster, field_text(finding, "process")));
        struct phrase amount = strcmp(measure, "bytes") == 0 ? size_phrase(size) : rate_phrase(finding);
        json_array_append_new(sentences, json_sprintf("%s differs: %s on %s.", who.text, amount.text,
                                                      field_text(finding, "device")));
    }
    if (outliers > MOST_OUTLIERS)
        json_array_append_new(sentences, json_sprintf("%lld more differ as much.", outliers - MOST_OUTLIERS));
    size_t unseen = 0;
    FOR_EACH (finding, cause)
        unseen += field(finding, "holder_seen_in") != NULL;
    if (unseen)
        json_array_append_new(
            sentences, json_sprintf("The holder was seen in %zu of them. The rest grew at the same line.",
                                    json_array_size(cause) - unseen));
    return sentences;
}

json_t *cause_differences(const struct roster *roster, const json_t *cause)
{
    json_t *sentences = cause_outliers(roster, cause);
    add_absences(sentences, roster, cause);
    return sentences;
}

// On a GPU if it has one.
static double peak_of(const json_t *process)
{
    double highest = 0;
    FOR_EACH (peak, field(process, "peaks"))
        if (peak_index || field_length(process, "peaks") == 1)
            highest = fmax(highest, field_number(peak, "bytes"));
    return highest;
}

static int by_size(const void *a, const void *b)
{
    return DESCENDING(*(const double *)a, *(const double *)b);
}

struct phrase ranks_with_other_peaks(const struct roster *roster)
{
    struct pool pool = {0};
    LIST(double) peaks = {0};
    FOR_EACH (process, roster->processes)
        if (is_rank(roster, process))
            LIST_ADD(&pool, peaks, peak_of(process));
    LIST_SORT(peaks, by_size);
    double typical = peaks.count ? peaks.items[peaks.count / 2] : 0;
    pool_release(&pool);
    json_t *others = json_array();
    FOR_EACH (process, roster->processes)
        if (is_rank(roster, process) && is_outlier(peak_of(process), typical))
            json_array_append(others, process);
    struct phrase words = {""};
    if (json_array_size(others))
        words = phrase("The median rank's peak is %s. Far from that: %s.", size_phrase(typical).text,
                       roster_name_all(roster, others).text);
    json_decref(others);
    return words;
}
