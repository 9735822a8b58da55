// A finding's id. Nothing in it changes when lines move, between ranks and machines, or with how the program
// is installed.
#pragma once

#include "analyzer/culprit/explanation.h"

// For memory that has only its site to go by.
uint64_t id_of_site(struct places *places, uint32_t site);

// Whether its path has no names that stay the same from run to run, so that its site must do.
bool id_is_by_site(const struct heap *heap, const struct explanation *explanation);

uint64_t id_of_explanation(struct heap *heap, const struct explanation *explanation, uint32_t site);

// Sets `id` and `former_ids`. `explanation` and `heap` may be null.
void ids_set(json_t *finding, uint64_t id, struct places *places, uint32_t site, struct heap *heap,
             const struct explanation *explanation);

// Sets `origin`, which tells apart findings with the same id. It too stays the same when lines move.
void ids_set_origin(json_t *finding, struct places *places, uint32_t site, const struct heap *heap,
                    const struct explanation *explanation);

// What matched a finding that has been merged into this one matches this one.
void ids_inherit(json_t *finding, const json_t *merged);

// Whether it is the finding's id, or a former one.
bool ids_include(const json_t *finding, const json_t *id);
