// Growth whose holder had gone by the time of a snapshot, as the variables of main() have by the exit. The
// holders that are left must not be charged with it.
#pragma once

#include "analyzer/base/map.h"
#include "analyzer/diagnosis/scene.h"
#include "analyzer/timeline/stairs.h"

// The growth that has no holder yet.
struct unexplained {
    struct pool *pool;
    struct stairs *stairs; // by strand
    bool *wanted;          // by strand: it is being asked about
    struct map survivors;  // objects that outlasted the rest of their strand, by site and birth
};

// Takes the rises of departed holders out of `growth`, and returns them by strand.
struct stairs *departed_take(struct unexplained *growth, const struct scene *scene);

// Puts them back, for an earlier snapshot to explain.
void departed_return(struct unexplained *growth, const struct scene *scene, const struct stairs *departed);

// An earlier snapshot has the survivors too, which have been accounted for.
bool departed_is_survivor(const struct unexplained *growth, const struct object *object);
