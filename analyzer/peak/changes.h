// The changes that are worth a try on the replay. Each function adds those of its kinds.
#pragma once

#include "analyzer/knowledge/peaks.h"
#include "analyzer/peak/replay.h"

void changes_of_variables(const struct peak_replay *replay, changes *list); // unused.c
void changes_of_views(const struct peak_replay *replay, changes *list);     // views.c
void changes_of_graphs(const struct peak_replay *replay, changes *list);    // graphs.c
void changes_of_layers(const struct peak_replay *replay, changes *list);    // checkpoints.c
void changes_of_chunks(const struct peak_replay *replay, changes *list);    // chunks.c
void changes_of_copies(const struct peak_replay *replay, changes *list);    // copies.c
void changes_of_training(const struct peak_replay *replay, changes *list);  // training.c

// What checkpointing would save, by layer, for each one alone.
int64_t *checkpoint_savings(const struct peak_replay *replay);

// Whether it is, or lies within, one of a numbered stack of layers.
bool layer_is_numbered(const struct process *process, uint32_t layer);

// Changes that are found by a key, as they are put together.
struct change_table {
    struct map numbers;
    changes all;
};

// A new one has no `kind`. It moves when the next is added.
struct change *change_for(const struct peak_replay *replay, struct change_table *table, uint64_t key);

// Adds those that have any edits.
void changes_take(const struct peak_replay *replay, changes *list, const struct change_table *table);

// The statement outside the platform that a stack is in.
struct place change_place(const struct peak_replay *replay, uint32_t stack);

// "train.py:12".
const char *place_words(const struct peak_replay *replay, struct place place);

// "[4, 512, 16000]", or null.
const char *block_shape_words(const struct peak_replay *replay, uint32_t block);

// The first row of knowledge with that effect which fits a stack, or null.
const struct known_setting *setting_for(const struct peak_replay *replay, enum effect effect, uint32_t stack);

// By block: from when it is known that nothing reads it again, or else STILL_ALIVE.
uint32_t *unused_times(struct pool *pool, const struct peak_replay *replay);
