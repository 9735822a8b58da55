// One statement of a made-up program, logged as the recorder would: its runs, and its items' births, deaths
// and reads.
#pragma once

#include "tests/unit/support/fixture.h"

struct item {
    uint32_t birth;
    int64_t bytes;
};

struct maker {
    struct log *log;
    uint32_t stack, runs, site;
    uint32_t sample_at_run, runs_since_sample;
    int runs_per_sample;     // 1 unless a test changes it
    LIST(struct item) items; // alive, oldest first
};

// At a line of main() in train.py.
struct maker maker_at(struct fixture *fixture, enum site_kind kind, int line);

// Takes a sample if one is due, and begins a run.
void maker_run(struct maker *maker);

void maker_add(struct maker *maker, int64_t bytes);
void maker_free(struct maker *maker, size_t index);

// Frees the oldest items.
void maker_trim(struct maker *maker, size_t left);

// `reader` is a stack, or 0.
void maker_read(struct maker *maker, size_t index, uint32_t reader);
