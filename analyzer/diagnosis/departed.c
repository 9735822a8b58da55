#include "analyzer/diagnosis/departed.h"

#include "analyzer/timeline/thresholds.h"

#include <math.h>

static uint64_t origin_of(const struct object *object)
{
    return (uint64_t)object->site << 32 | object->birth;
}

// With less than half left, the snapshot is not asked about the strand at all.
static bool was_partly_freed(const struct scene *scene, const struct stairs *stairs, size_t strand)
{
    double live = (double)series_at(scene->timeline->strands.items[strand].series, scene->note->sample).bytes;
    return NEGLIGIBLE * (stairs->gain - live) > stairs->gain && PATIENCE * live >= stairs->gain;
}

// The first rise at or after a sample, or else the last.
static size_t rise_at(const struct stairs *stairs, int64_t sample)
{
    size_t low = 0;
    for (size_t high = stairs->rises.count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (stairs->rises.items[middle].sample < sample)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// `left` is by rise: the bytes born then that are still there. It is overwritten.
static struct stairs split(struct pool *pool, struct stairs *stairs, double *left)
{
    const struct rise *rises = stairs->rises.items;
    double *missing = left; // by then, and from then on
    bool has_begun = false; // what came before the oldest object was replaced by later ones
    for (size_t i = 0; i < stairs->rises.count; i++) {
        has_begun |= left[i] > 0;
        missing[i] = has_begun ? (i ? missing[i - 1] : 0) + rises[i].bytes - left[i] : 0;
    }
    for (size_t i = stairs->rises.count - 1; i--;)
        missing[i] = fmin(missing[i], missing[i + 1]);
    struct stairs gone = {0};
    struct stairs kept = {.top = stairs->top};
    for (size_t i = 0; i < stairs->rises.count; i++) {
        double bytes = fmax(missing[i] - gone.gain, 0);
        stairs_add_rise(pool, &gone, rises[i].sample, bytes);
        stairs_add_rise(pool, &kept, rises[i].sample, rises[i].bytes - bytes);
    }
    // What the work itself needs comes at once, and is no pile.
    if (!kept.rises.count || stairs_in(&gone, stairs_extent(&gone)).rises.count < REPEATS_TO_FAIL)
        return (struct stairs){0};
    *stairs = kept;
    return gone;
}

struct stairs *departed_take(struct unexplained *growth, const struct scene *scene)
{
    size_t count = scene->timeline->strands.count;
    struct stairs *departed = POOL_NEW(growth->pool, struct stairs, count);
    if (!scene->note->after_work)
        return departed;
    struct pool scratch = {0};
    double **left = POOL_NEW(&scratch, double *, count);
    for (size_t i = 0; i < count; i++)
        if (growth->wanted[i] && !growth->stairs[i].let_go && was_partly_freed(scene, &growth->stairs[i], i))
            left[i] = POOL_NEW(&scratch, double, growth->stairs[i].rises.count);
    for (size_t i = 0; i < scene->snapshot.objects.count; i++) {
        const struct object *object = &scene->snapshot.objects.items[i];
        uint32_t strand = object_strand(scene, object);
        if (left[strand] && object->birth >= growth->stairs[strand].rises.items[0].sample)
            left[strand][rise_at(&growth->stairs[strand], object->birth)] += (double)object->size;
    }
    for (size_t i = 0; i < count; i++)
        if (left[i])
            departed[i] = split(growth->pool, &growth->stairs[i], left[i]);
    pool_release(&scratch);
    return departed;
}

void departed_return(struct unexplained *growth, const struct scene *scene, const struct stairs *departed)
{
    for (size_t i = 0; i < scene->snapshot.objects.count; i++) {
        const struct object *object = &scene->snapshot.objects.items[i];
        uint32_t strand = object_strand(scene, object);
        if (departed[strand].rises.count && !growth->wanted[strand])
            map_number(growth->pool, &growth->survivors, origin_of(object));
    }
    for (size_t i = 0; i < scene->timeline->strands.count; i++) {
        if (departed[i].rises.count) {
            stairs_add(growth->pool, &growth->stairs[i], &departed[i]);
            growth->wanted[i] = true;
        }
    }
}

bool departed_is_survivor(const struct unexplained *growth, const struct object *object)
{
    return map_has(&growth->survivors, origin_of(object));
}
