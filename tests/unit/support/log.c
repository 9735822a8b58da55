#include "tests/unit/support/log.h"

#include "schemas/library_paths.h"

enum { NANOSECONDS = 1000000000, SOME_DAY = 1700000000 };

struct log log_begin(struct pool *pool, struct identity identity)
{
    struct log log = {
        {.pool = pool}, identity, .seconds_per_sample = 0.01, .ending = ENDING_EXIT | ENDING_COMPACTED};
    const uint64_t fields[] = {identity.pid,           identity.parent_pid,
                               identity.pid,           identity.parent_pid,
                               identity.image,         (SOME_DAY + identity.start_second) * NANOSECONDS,
                               identity.rank_plus_one, false};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_number(&log.encoder, fields[i]);
    put_string(&log.encoder, "node7");
    put_number(&log.encoder, 2);
    put_string(&log.encoder, "python");
    put_string(&log.encoder, "train.py");
    end_record(&log.encoder, RECORD_PROCESS);
    log_site(&log, SITE_MALLOC, HOST_DEVICE, 0); // SITE_UNKNOWN
    return log;
}

static void add_record(struct log *log, enum record_type type, const uint64_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_number(&log->encoder, fields[i]);
    end_record(&log->encoder, type);
}

uint32_t log_frame(struct log *log, uint32_t parent, const char *file, const char *function, int line,
                   uint64_t source)
{
    put_string(&log->encoder, file);
    put_string(&log->encoder, function);
    add_record(log, RECORD_FUNCTION, (uint64_t[]){!path_is_library(file), source}, 2);
    add_record(log, RECORD_STACK, (uint64_t[]){parent, FRAME_PYTHON, ++log->functions, line}, 4);
    return ++log->stacks;
}

uint32_t log_import(struct log *log, uint32_t parent)
{
    add_record(log, RECORD_STACK, (uint64_t[]){parent, FRAME_IMPORT, 0, 0}, 4);
    return ++log->stacks;
}

uint32_t log_site(struct log *log, enum site_kind kind, int device, uint32_t stack)
{
    add_record(log, RECORD_SITE, (uint64_t[]){kind, device + 1, stack, 0, 0}, 5);
    return ++log->sites;
}

void log_change(struct log *log, uint32_t site, int64_t bytes, int64_t blocks)
{
    put_number(&log->encoder, site);
    put_signed(&log->encoder, bytes);
    put_signed(&log->encoder, blocks);
    end_record(&log->encoder, RECORD_DELTAS);
}

static void sample(struct log *log, uint32_t loop)
{
    log->seconds += log->seconds_per_sample;
    log->samples++;
    add_record(log, RECORD_SAMPLE, (uint64_t[]){(uint64_t)(log->seconds * NANOSECONDS), loop, log->resident},
               3);
}

void log_sample(struct log *log)
{
    sample(log, 0);
}

void log_reading(struct log *log, int64_t bytes)
{
    log->resident = bytes;
    log_sample(log);
    add_record(log, RECORD_RESIDENT, (uint64_t[]){bytes, bytes, 0, 0}, 4);
}

void log_step(struct log *log, uint32_t loop)
{
    log_change(log, loop, 0, 1);
    sample(log, loop);
}

uint32_t log_snapshot(struct log *log, const char *label)
{
    log_sample(log);
    put_number(&log->encoder, ++log->snapshots);
    put_number(&log->encoder, label ? REASON_LABEL : log->is_exiting ? REASON_EXIT : REASON_LOOP);
    put_string(&log->encoder, label ? label : "");
    end_record(&log->encoder, RECORD_SNAPSHOT);
    return log->snapshots;
}

struct bytes log_file(const struct log *log)
{
    return encoder_file(&log->encoder, LOG_MAGIC, log->ending, log->losses);
}
