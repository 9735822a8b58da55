#include "analyzer/verdict/publish.h"

#include "analyzer/base/text.h"
#include "analyzer/verdict/errors.h"

#include <math.h>

// A step is shown at its mark, or else where it has the least, which leaves out what the step gives back.
json_t *timeline_json(const struct study *study, const struct loop *loop, const double *bytes)
{
    struct pool pool = {0};
    LIST(int64_t) samples = {0};
    struct span span = loop->kind ? loop->span : study->timeline.period;
    for (int64_t sample = span.first, last_step = 0; sample <= span.last; sample++) {
        int64_t step = loop->kind ? loop_step_at(&study->timeline, loop, sample) : sample;
        if (!samples.count || step != last_step)
            LIST_ADD(&pool, samples, sample);
        else if (loop->kind != LOOP_MARKED && bytes[sample] < bytes[samples.items[samples.count - 1]])
            samples.items[samples.count - 1] = sample;
        last_step = step;
    }
    json_t *points = json_array();
    size_t shown = samples.count < study->most_points ? samples.count : study->most_points;
    for (size_t i = 0; i < shown; i++) {
        int64_t sample = samples.items[shown > 1 ? i * (samples.count - 1) / (shown - 1) : 0];
        int64_t step = loop->kind ? loop_step_at(&study->timeline, loop, sample) + study->warm_up : 0;
        double seconds = round(study->process->samples.items[sample].seconds * 1e4) / 1e4;
        json_array_append_new(
            points, json_pack("[o f o]", amount_json((double)step), seconds, amount_json(bytes[sample])));
    }
    pool_release(&pool);
    return points;
}

void set_rates(json_t *object, double per_step, double per_second)
{
    json_object_set_new(object, "bytes_per_step", amount_json(per_step));
    json_object_set_new(object, "bytes_per_second", amount_json(per_second));
}

static json_t *pile_json(const struct study *study, const struct pile *pile, const struct loop *loop)
{
    if (!pile->generations.count)
        return json_array();
    struct pool pool = {0};
    double *bytes = POOL_NEW(&pool, double, study->process->samples.count);
    for (size_t i = 0; i < pile->generations.count; i++)
        bytes[pile->generations.items[i].birth] = pile->generations.items[i].bytes;
    for (size_t i = 1; i < study->process->samples.count; i++)
        bytes[i] += bytes[i - 1];
    json_t *points = timeline_json(study, loop, bytes);
    pool_release(&pool);
    return points;
}

// A library's statement may run many times for each run of the user's line that calls it.
static struct place place_of_loop(struct study *study, uint32_t stack)
{
    bool is_user = false;
    return frame_file(study->process, stack) && !stack_is_users(study->process, stack) &&
                   study->timeline.counted[stack] == stack
               ? place_of_frame(&study->places, stack)
               : place_of_stack(&study->places, stack, &is_user);
}

// Where only its items are counted, it is the culprit that repeats.
static json_t *repeats_json(struct study *study, const struct finding *finding,
                            const struct measures *measures)
{
    if (measures->repeats < 2)
        return json_null();
    json_t *place = measures->loop.kind
                        ? place_json_or_null(&study->places, place_of_loop(study, measures->loop.stack))
                        : json_incref(json_object_get(finding->json, "culprit"));
    json_t *json = json_pack("{sI so sO? sO?}", "count", (json_int_t)measures->repeats, "bytes_each",
                             amount_json(measures->bytes_each), "file", json_object_get(place, "file"),
                             "line", json_object_get(place, "line"));
    if (measures->out_of)
        json_object_set_new(json, "out_of", json_integer(measures->out_of));
    json_decref(place);
    return json;
}

static void set_use(struct study *study, json_t *json, const struct measures *measures)
{
    const struct reading_of_pile *use = &measures->use;
    bool is_known = study->process->version > 2 && (measures->is_graphs || use->tensors != READ_UNKNOWN);
    bool is_read = is_known && (measures->is_graphs ? use->backward_uses_it : use->tensors != READ_NEVER);
    bool is_code = false;
    json_object_set_new(json, "use", json_string(!is_known ? "unknown" : is_read ? "read" : "never_read"));
    json_object_set_new(
        json, "read_at",
        is_read && use->reader && !measures->is_graphs
            ? place_json_or_null(&study->places, place_of_stack(&study->places, use->reader, &is_code))
            : json_null());
    if (is_known && measures->is_graphs)
        json_object_set_new(json, "graphs", json_true());
    if (is_read && use->tensors != READ_WHEN_COMPLETE)
        json_object_set_new(json, "read_while_growing", json_true());
}

static void set_time_to_limit(const struct process *process, json_t *json, double per_second)
{
    int64_t resident = 0;
    for (size_t i = process->samples.count; i-- && !resident;)
        resident = process->samples.items[i].reading.anonymous;
    if (process->memory_limit > resident && per_second > 0)
        json_object_set_new(json, "seconds_to_limit",
                            json_real(round((double)(process->memory_limit - resident) / per_second)));
}

void publish(struct study *study, const struct finding *finding, const struct measures *measures,
             const char *why_kept, json_t *list)
{
    json_t *json = finding_json(finding, &study->places);
    int64_t steps = measures->steps.steps;
    json_object_set_new(json, "process", process_id_json(study->process));
    json_object_set_new(json, "steps", amount_json(steps ? (double)(steps + study->warm_up) : 0));
    if (steps && measures->steps_grown)
        json_object_set_new(json, "steps_grown", json_integer(measures->steps_grown));
    if (steps && measures->has_own_steps)
        json_object_set_new(json, "own_steps", json_true());
    set_rates(json, measures->per_step, measures->per_second);
    json_object_set_new(json, "repeats", repeats_json(study, finding, measures));
    json_object_set_new(json, "timeline", pile_json(study, &finding->pile, &measures->steps));
    set_use(study, json, measures);
    if (finding->device == HOST_DEVICE && !why_kept && !json_object_get(json, "bounded"))
        set_time_to_limit(study->process, json, measures->per_second);
    errors_explain(&study->timeline, finding, measures);
    if (text_is(why_kept, "bounded") && finding->pile.generations.count)
        json_object_set_new(json, "bounded", json_true());
    if (finding->pile.turnover >= TURNOVER_REPLACES || measures->takes_over)
        json_object_set_new(json, "turnover",
                            json_string(finding->pile.turnover == TURNOVER_EMPTIES ? "emptied" : "replaced"));
    if (text_is(why_kept, "levelled_off") && finding->pile.let_go > BULK * finding->pile.bytes)
        json_object_set_new(json, "let_go", json_true());
    if (why_kept)
        json_object_set_new(json, "why_kept", json_string(finding->is_cache ? "cache" : why_kept));
    json_array_append(list, json);
}

void unpublish_twins_of_frozen(const json_t *pinned, json_t *kept)
{
    const json_t *site = json_array_get(json_object_get(pinned, "sites"), 0);
    for (size_t i = json_object_get(pinned, "frozen") ? json_array_size(kept) : 0; i--;) {
        const json_t *other = json_array_get(kept, i);
        const json_t *its_site = json_array_get(json_object_get(other, "sites"), 0);
        if (json_equal(json_object_get(pinned, "process"), json_object_get(other, "process")) &&
            json_equal(json_object_get(site, "file"), json_object_get(its_site, "file")) &&
            json_equal(json_object_get(site, "line"), json_object_get(its_site, "line")))
            json_array_remove(kept, i);
    }
}
