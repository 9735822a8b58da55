#pragma once

#include "analyzer/holders/heap.h"

// The report's `breakdown`: a snapshot's memory by owner. `leaking` says which producers belong to a leak.
json_t *breakdown_json(struct heap *heap, const bool *leaking);

// What a snapshot shows of one site's tensor data.
struct sighting {
    double bytes, parameters, gradients, optimizer_state, saved;
    bool has_history; // some of it has a grad_fn
    uint32_t oldest;  // a node
};

// By site.
struct sighting *breakdown_sightings(struct pool *pool, struct heap *heap);
