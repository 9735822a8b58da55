#include "tests/unit/support/log.h"

#include "schemas/library_paths.h"

enum { NANOSECONDS = 1000000000, SOME_DAY = 1700000000 };

struct log log_begin(struct pool *pool, struct identity identity)
{
    struct log log = {{.pool = pool},
                      identity,
                      .version = TRACE_VERSION,
                      .seconds_per_sample = 0.01,
                      .ending = ENDING_EXIT | ENDING_COMPACTED};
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

void log_record(struct log *log, enum record_type type, const uint64_t *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_number(&log->encoder, fields[i]);
    end_record(&log->encoder, type);
}

static uint32_t add_stack(struct log *log, uint32_t parent, enum frame_kind kind, uint32_t code, int line)
{
    log_record(log, RECORD_STACK, (uint64_t[]){parent, kind, code, line, 0}, log->version > 2 ? 5 : 4);
    return ++log->stacks;
}

uint32_t log_frame(struct log *log, uint32_t parent, const char *file, const char *function, int line,
                   uint64_t source)
{
    put_string(&log->encoder, file);
    put_string(&log->encoder, function);
    log_record(log, RECORD_FUNCTION, (uint64_t[]){!path_is_library(file), source}, 2);
    return add_stack(log, parent, FRAME_PYTHON, ++log->functions, line);
}

uint32_t log_import(struct log *log, uint32_t parent)
{
    return add_stack(log, parent, FRAME_IMPORT, 0, 0);
}

uint32_t log_site(struct log *log, enum site_kind kind, int device, uint32_t stack)
{
    log_record(log, RECORD_SITE, (uint64_t[]){kind, device + 1, stack, 0, 0}, 5);
    return ++log->sites;
}

void log_change(struct log *log, uint32_t site, int64_t bytes, int64_t blocks)
{
    size_t at = 0;
    while (at < log->changes.count && log->changes.items[at].site != site)
        at++;
    if (at == log->changes.count)
        LIST_ADD(log->encoder.pool, log->changes, (struct change){.site = site});
    struct change *change = &log->changes.items[at];
    change->bytes += bytes;
    change->blocks += blocks;
    change->low = change->bytes < change->low ? change->bytes : change->low;
    change->high = change->bytes > change->high ? change->bytes : change->high;
    log->allocations += bytes > 0;
}

static void add_delta(struct log *log, uint32_t site, int64_t bytes, int64_t blocks, const uint64_t beyond[2])
{
    put_number(&log->encoder, site);
    put_signed(&log->encoder, bytes);
    put_signed(&log->encoder, blocks);
    log_record(log, RECORD_DELTAS, beyond, log->version > 2 ? 2 : 0);
}

static void add_change(struct log *log, struct change change)
{
    int64_t below = (change.bytes < 0 ? change.bytes : 0) - change.low;
    int64_t above = change.high - (change.bytes > 0 ? change.bytes : 0);
    int64_t regained = log->version == 2 && change.bytes < 0 ? below : 0;
    add_delta(log, change.site, change.bytes - regained, change.blocks, (uint64_t[]){below, above});
    if (regained)
        add_delta(log, change.site, regained, 0, (uint64_t[]){0, 0});
}

void log_sample(struct log *log)
{
    for (size_t i = 0; i < log->changes.count; i++)
        add_change(log, log->changes.items[i]);
    log->changes.count = 0;
    log->seconds += log->seconds_per_sample;
    log->samples++;
    log_record(log, RECORD_SAMPLE,
               (uint64_t[]){(uint64_t)(log->seconds * NANOSECONDS), 0, log->resident, log->allocations,
                            log->sees_reads},
               log->version > 2 ? 5 : 4);
}

void log_reading(struct log *log, int64_t bytes)
{
    log->resident = bytes;
    log_sample(log);
    log_record(log, RECORD_RESIDENT, (uint64_t[]){bytes, bytes, 0, 0}, 4);
}

void log_step(struct log *log, uint32_t marks)
{
    log_change(log, marks, 0, 1);
    log_sample(log);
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
    struct bytes file = encoder_file(&log->encoder, LOG_MAGIC, log->ending, log->losses);
    ((struct file_header *)file.start)->version = log->version;
    return file;
}
