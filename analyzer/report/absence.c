#include "analyzer/report/absence.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/handles_text.h"
#include "analyzer/report/process_text.h"
#include "analyzer/report/resident_text.h"
#include "analyzer/report/size.h"

struct evidence {
    long long judged_steps, unjudged_steps; // the most that any one process made
    double judged_seconds;
    bool judged, incomplete;
    const json_t *doubt; // the first that any process has
};

static struct evidence gather(const json_t *report)
{
    struct evidence evidence = {.incomplete = field_length(report, "warnings") > 0};
    FOR_EACH (process, field(report, "processes")) {
        bool judged = !field_is(process, "verdict", "undecided");
        long long *steps = judged ? &evidence.judged_steps : &evidence.unjudged_steps;
        if (process_has_steps(process) && field_integer(process, "steps") > *steps)
            *steps = field_integer(process, "steps");
        if (judged && field_number(process, "seconds") > evidence.judged_seconds)
            evidence.judged_seconds = field_number(process, "seconds");
        evidence.judged |= judged;
        evidence.incomplete |= !field_flag(process, "complete");
        if (!evidence.doubt)
            evidence.doubt = json_array_get(field(process, "doubts"), 0);
    }
    return evidence;
}

static const json_t *failed_command(const struct roster *roster)
{
    FOR_EACH (process, roster->processes)
        if (process_failed(process) && roster_is_root(roster, process))
            return process;
    return NULL;
}

struct phrase absence_of_repeats(long long steps)
{
    if (steps > 0)
        return phrase("Too few repeats to judge (%s): a pass takes five in which nothing accumulates. Run "
                      "it for longer.",
                      phrase_count(steps, "step").text);
    return phrase("Too few repeats to judge: a pass takes five in which nothing accumulates. Run it for "
                  "longer, or mark its steps with leaktrace.step() or leaktrace_step().");
}

static struct absence too_short(const struct roster *roster, long long steps)
{
    const json_t *failed = failed_command(roster);
    return (struct absence){ABSENCE_CANNOT_TELL, phrase("too few repeats to judge"),
                            failed ? phrase("The command %s before it had made enough repeats to judge.",
                                            process_ending(failed).text)
                                   : absence_of_repeats(steps)};
}

static struct absence what_accumulated(const json_t *report, const struct evidence *evidence)
{
    const json_t *kept = json_array_get(field(report, "kept"), 0);
    const json_t *minor = NULL;
    FOR_EACH (finding, field(report, "minor"))
        minor = minor || growth_is_slight(finding) ? minor : finding;
    struct phrase span = evidence->judged_steps > 0 ? phrase_count(evidence->judged_steps, "step")
                                                    : duration_phrase(evidence->judged_seconds);
    if (kept)
        return (struct absence){.kind = ABSENCE_SOME_GROWTH,
                                .words = phrase("Memory accumulated (the most: %s) over %s.",
                                                size_phrase(field_number(kept, "bytes")).text, span.text)};
    if (resident_counts_grow(report))
        return (struct absence){.kind = ABSENCE_SOME_GROWTH,
                                .words =
                                    phrase("Threads, processes or segments accumulated over %s.", span.text)};
    if (!minor)
        return (struct absence){.kind = ABSENCE_CLEAN,
                                .words =
                                    phrase(field_length(report, "minor") ? "Nothing of note grows over %s."
                                                                         : "Nothing grows over %s.",
                                           span.text)};
    return (struct absence){.kind = ABSENCE_SOME_GROWTH,
                            .words =
                                phrase(handles_only(minor) ? "Descriptors pile up (%s) over %s."
                                                           : "Memory grows slowly (the fastest: %s) over %s.",
                                       rate_phrase(minor).text,
                                       field_integer(minor, "steps")
                                           ? phrase_count(field_integer(minor, "steps"), "step").text
                                           : span.text)};
}

struct absence absence_weigh(const json_t *report, const struct roster *roster)
{
    struct evidence evidence = gather(report);
    const json_t *job = roster_unjudged_job(roster);
    if (evidence.incomplete)
        return (struct absence){
            ABSENCE_CANNOT_TELL, phrase("part of the trace is missing"),
            phrase(
                "No leak shows in what was recorded, but part of the trace is missing: see the warnings.")};
    if (evidence.doubt)
        return (struct absence){.kind = ABSENCE_CANNOT_TELL,
                                .cause = phrase("no leak shows, but the evidence has gaps")};
    if (job || !evidence.judged)
        return too_short(roster, job ? field_integer(job, "steps") : evidence.unjudged_steps);
    return what_accumulated(report, &evidence);
}

const char *absence_name(enum absence_kind kind)
{
    static const char *const NAMES[] = {[ABSENCE_CANNOT_TELL] = "cannot_tell",
                                        [ABSENCE_SOME_GROWTH] = "some_growth",
                                        [ABSENCE_CLEAN] = "clean"};
    return NAMES[kind];
}

json_t *absence_doubts(const struct roster *roster)
{
    json_t *groups = json_object(), *kinds = json_object(), *doubts = json_array();
    FOR_EACH (process, roster->processes) {
        FOR_EACH (doubt, field(process, "doubts")) {
            group_add(groups, field_text(doubt, "message"), process);
            json_object_set(kinds, field_text(doubt, "message"), field(doubt, "kind"));
        }
    }
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
        const char *clause = json_object_iter_key(at);
        struct phrase who = roster_name_all(roster, json_object_iter_value(at));
        json_array_append_new(doubts, json_pack("{ss so}", "kind", field_text(kinds, clause), "message",
                                                json_sprintf("No pass for %s: %s.", who.text, clause)));
    }
    json_decref(groups);
    json_decref(kinds);
    return doubts;
}
