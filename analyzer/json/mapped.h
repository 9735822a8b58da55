// The part of a peak or a holder that is mapped from files, by the state of its pages.
#pragma once

#include "analyzer/peak/moment.h"

#include <jansson.h>

struct mapped {
    double bytes, clean, written;
    bool is_unmeasured;
};

// `bytes` is the size of some of the site's blocks. Other sites than mapped ones add nothing.
void mapped_add(struct mapped *mapped, const struct site *site, double bytes);

struct mapped mapped_at(const struct process *process, const struct moment *moment);

// Sets the member `mapped`, if there is anything.
void mapped_set(json_t *object, struct mapped mapped);
