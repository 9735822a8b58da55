// Builds the log of a made-up process.
#pragma once

#include "analyzer/trace/process.h"
#include "tests/unit/support/encoder.h"

struct identity {
    uint64_t pid, parent_pid, image;
    uint64_t start_second;
    uint64_t rank_plus_one;
};

// Of one site, since the last sample.
struct change {
    uint32_t site;
    int64_t bytes, blocks, low, high;
};

struct log {
    struct encoder encoder;
    struct identity identity;
    uint32_t functions, stacks, sites, samples, snapshots;
    LIST(struct change) changes;
    uint64_t allocations;
    double seconds;
    uint32_t version; // 2 or later; change it before making stacks
    // A test may change these at any time.
    bool is_exiting, sees_reads;
    double seconds_per_sample;
    int64_t resident;
    uint64_t ending, losses;
};

// The process exits normally, unless `ending` is changed.
struct log log_begin(struct pool *pool, struct identity identity);

// Ends a record with these numbers.
void log_record(struct log *log, enum record_type type, const uint64_t *fields, size_t count);

// A stack that ends in this Python frame. `source` is the hash of a copy of the file, or 0.
uint32_t log_frame(struct log *log, uint32_t parent, const char *file, const char *function, int line,
                   uint64_t source);
uint32_t log_import(struct log *log, uint32_t parent);
uint32_t log_site(struct log *log, enum site_kind kind, int device, uint32_t stack);

// As in the recorder, a site's changes are added up and logged with the next sample.
void log_change(struct log *log, uint32_t site, int64_t bytes, int64_t blocks);
void log_sample(struct log *log);
// A sample at which the process has so much resident, all of it its own.
void log_reading(struct log *log, int64_t bytes);
// Counts one at a site of marked steps, and takes a sample.
void log_step(struct log *log, uint32_t marks);

// Takes a sample and notes a snapshot there. Returns the snapshot's number.
uint32_t log_snapshot(struct log *log, const char *label);

struct bytes log_file(const struct log *log);
