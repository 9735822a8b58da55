// `leaktrace fit`: the peak at another size, or why the runs do not tell.
#include "analyzer/base/size.h"
#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/fit/prediction.h"
#include "analyzer/json/holding.h"
#include "analyzer/json/sort.h"
#include "analyzer/peak/phases.h"

#include <math.h>
#include <stdarg.h>

enum { FIT_SCHEMA_VERSION = 1, MOST_LINES = 20, LEAST_SHARE = 100 };

static const double TOLERANCE = 0.03, MIB = 1 << 20, LARGEST_SIZE = 1 << 30;

struct fit {
    struct pool pool;
    struct run runs[MOST_FIT_RUNS], *largest;
    size_t count;
    struct predictor predictor;
    char *error;
};

__attribute__((format(printf, 2, 3))) static bool refuse(struct fit *fit, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(fit->error, ANALYSIS_ERROR_SIZE, format, values); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(values);
    return false;
}

static const char *site_words(struct fit *fit, struct run *run, uint32_t site)
{
    struct place place = holding_place(&run->study, site);
    if (place.file && place.line)
        return pool_format(&fit->pool, "%s:%d", file_name_of(place.file), place.line);
    return place.function ? place.function : "an unknown place";
}

static bool is_whole(struct fit *fit, const struct run *run)
{
    const struct process *process = run->study.process;
    if (process->failure.count || (process->ending == ENDING_NONE && !process->running && !process->detached))
        return refuse(fit, "the run in %s %s, so it may not have reached its peak. Record a smaller size",
                      run->directory, process->failure.count ? "ran out of memory" : "was killed");
    if (!process->complete)
        return refuse(fit, "the run in %s lost events: `leaktrace report` says why", run->directory);
    if ((run->peak.device < 0) != (fit->largest->peak.device < 0))
        return refuse(fit, "only one of the runs in %s and %s used a GPU", run->directory,
                      fit->largest->directory);
    return true;
}

// Most of the tensors of each must come from lines that the other ran too.
static bool is_same_program(struct fit *fit, struct run *run, struct run *other)
{
    double all = 0;
    double alone = 0;
    const struct origin *largest = NULL;
    for (size_t i = 0; i < run->origins.count; i++) {
        const struct origin *origin = &run->origins.items[i];
        all += origin->most_alive;
        if (origin->most_alive <= 0 || run_origin(other, origin->key))
            continue;
        alone += origin->most_alive;
        largest = !largest || origin->most_alive > largest->most_alive ? origin : largest;
    }
    return !largest || 2 * alone < all ||
           refuse(fit,
                  "the runs do not line up: most tensors in %s come from lines that made none in %s, such as "
                  "%s. "
                  "Record the same code, and change only the size",
                  run->directory, other->directory, site_words(fit, run, largest->site));
}

// More must have grown as a tensor's shape can, than has shrunk or has grown faster.
static bool has_grown(struct fit *fit, struct run *run)
{
    double fastest = pow(fit->largest->size / run->size, CURVE_TERMS - 1) * (1 + TOLERANCE);
    double grown = 0;
    double odd = 0;
    for (size_t i = 0; i < fit->largest->origins.count; i++) {
        const struct origin *origin = &fit->largest->origins.items[i];
        const struct origin *before = run_origin(run, origin->key);
        if (!before || !site_is_tensor_data(&fit->largest->study.process->sites.items[origin->site]))
            continue;
        bool fits = origin->highest >= before->highest && origin->highest <= fastest * before->highest;
        *(fits ? &grown : &odd) += fabs(origin->highest - before->highest);
    }
    return grown > odd ||
           refuse(fit,
                  "the runs do not line up: the tensors in %s are %s. Check the sizes, and that the program "
                  "got them",
                  fit->largest->directory,
                  pool_format(&fit->pool,
                              odd > 0 ? "not what those in %s would be at size %g" : "no larger than in %s",
                              run->directory, fit->largest->size));
}

// The replay must give back what each run measured.
static bool explains(struct fit *fit, const struct run *run)
{
    struct prediction prediction = predict(&fit->predictor, run->size);
    double slack = TOLERANCE * run->peak.bytes;
    if (run == fit->largest && fabs(fit->predictor.unseen) > slack)
        return refuse(
            fit,
            "the events recorded in %s reach %.0f MiB, but its peak is %.0f MiB: they miss the work that "
            "made the peak, or its tensors are under 16 KiB each",
            run->directory, (run->peak.bytes - fit->predictor.unseen) / MIB, run->peak.bytes / MIB);
    return (run->peak.bytes >= prediction.least - slack && run->peak.bytes <= prediction.most + slack) ||
           refuse(fit,
                  "the runs do not line up: the events of %s give %.0f MiB at size %g, but %s has %.0f MiB. "
                  "Check "
                  "the sizes, and that nothing else differs, such as the lengths of the inputs",
                  fit->largest->directory, prediction.bytes / MIB, run->size, run->directory,
                  run->peak.bytes / MIB);
}

static bool line_up(struct fit *fit)
{
    bool good = true;
    for (struct run *run = fit->runs; good && run <= fit->largest; run++)
        good = is_whole(fit, run) && is_same_program(fit, run, fit->largest) &&
               is_same_program(fit, fit->largest, run) && (run == fit->largest || has_grown(fit, run));
    if (good)
        fit->predictor = predictor_make(&fit->pool, fit->runs, fit->count);
    for (size_t i = fit->count; good && i--;)
        good = explains(fit, &fit->runs[i]);
    return good;
}

// 0 if even 1 is too much.
static double largest_within(const struct fit *fit, double limit)
{
    double fits = 0;
    for (double fails = LARGEST_SIZE; fails - fits > 1;) {
        double size = floor((fits + fails) / 2);
        *(predict(&fit->predictor, size).bytes <= limit ? &fits : &fails) = size;
    }
    return fits;
}

static json_t *lines_json(struct fit *fit, const double *bytes, double whole)
{
    struct study *study = &fit->largest->study;
    struct map numbers = {0};
    json_t *lines = json_array();
    for (uint32_t site = 1; site < study->process->sites.count; site++) {
        if (bytes[site] <= 0)
            continue;
        struct place place = holding_place(study, site);
        uint32_t number = map_number(&fit->pool, &numbers, place_hash(place));
        if (number == json_array_size(lines))
            json_array_append_new(lines, place_json(&study->places, place));
        json_t *line = json_array_get(lines, number);
        json_object_set_new(line, "bytes",
                            amount_json(json_number_value(json_object_get(line, "bytes")) + bytes[site]));
    }
    json_sort_descending(lines, "bytes");
    for (size_t i = json_array_size(lines); i--;)
        if (i >= MOST_LINES ||
            LEAST_SHARE * json_number_value(json_object_get(json_array_get(lines, i), "bytes")) < whole)
            json_array_remove(lines, i);
    return lines;
}

static bool is_sure(struct fit *fit, double size, struct prediction prediction, const double *doubt)
{
    if (prediction.most - prediction.bytes <= TOLERANCE * prediction.bytes)
        return true;
    uint32_t worst = 0;
    for (uint32_t site = 1; site < fit->largest->study.process->sites.count; site++)
        worst = doubt[site] > doubt[worst] ? site : worst;
    const struct run *run = fit->largest;
    bool is_followed = run->origins.items[run->origin_of[worst]].most_alive > 0;
    return refuse(
        fit, "at size %g the peak is between %.0f and %.0f MiB. The runs tell no more, as %s makes %s", size,
        prediction.least / MIB, prediction.most / MIB, site_words(fit, fit->largest, worst),
        is_followed
            ? "tensors whose sizes follow no clear rule. Give all inputs the same length, or add a larger run"
            : "arrays, or tensors under 16 KiB, which are not followed one by one. Record two larger sizes");
}

static json_t *fit_json(struct fit *fit, const struct fit_query *query)
{
    struct run *run = fit->largest;
    double largest = query->at > 0 ? 0 : largest_within(fit, query->limit);
    double size = query->at > 0 ? query->at : fmax(largest, 1);
    struct prediction prediction = predict(&fit->predictor, size);
    double *bytes = POOL_NEW(&fit->pool, double, run->study.process->sites.count);
    double *doubt = POOL_NEW(&fit->pool, double, run->study.process->sites.count);
    prediction_by_site(&fit->predictor, size, bytes, doubt);
    if (!is_sure(fit, size, prediction, doubt))
        return NULL;
    json_t *runs = json_array();
    for (size_t i = 0; i < fit->count; i++)
        json_array_append_new(runs, json_pack("{sf so}", "size", fit->runs[i].size, "bytes",
                                              amount_json(fit->runs[i].peak.bytes)));
    struct work work = run->usages.works[run->windows.events.items[prediction.time].op];
    json_t *json = json_pack(
        "{si ss so so sf so ss? so so}", "schema_version", FIT_SCHEMA_VERSION, "leaktrace_version",
        LEAKTRACE_VERSION, "device", device_json(run->peak.device), "runs", runs, "size", size, "bytes",
        amount_json(prediction.bytes), "phase", work.phase ? phase_name(work.phase) : NULL, "site",
        work.frame ? place_json_or_null(&run->study.places, place_of_frame(&run->study.places, work.frame))
                   : json_null(),
        "sites", lines_json(fit, bytes, prediction.bytes));
    if (query->at <= 0) {
        json_object_set_new(json, "limit", amount_json(query->limit));
        json_object_set_new(json, "largest", amount_json(largest));
    }
    return json;
}

json_t *analysis_fit(const struct fit_query *query, const struct analysis_options *options, char *error)
{
    struct symbols symbols = symbols_open();
    struct fit fit = {.error = error};
    bool opened = true;
    for (; opened && fit.count < query->count; fit.count++) {
        fit.largest = &fit.runs[fit.count];
        fit.largest->size = query->runs[fit.count].size;
        fit.largest->directory = query->runs[fit.count].directory;
        opened = run_open(fit.largest, &symbols, options, error);
    }
    json_t *json = opened && fit.count > 1 && line_up(&fit) ? fit_json(&fit, query) : NULL;
    for (size_t i = 0; i < fit.count; i++)
        run_close(&fit.runs[i]);
    symbols_close(&symbols);
    pool_release(&fit.pool);
    return json;
}
