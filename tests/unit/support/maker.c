#include "tests/unit/support/maker.h"

struct maker maker_at(struct fixture *fixture, enum site_kind kind, int line)
{
    struct maker maker = {&fixture->log, .site = site_at(fixture, kind, line), .runs_per_sample = 1};
    maker.stack = fixture->log.stacks;
    maker.runs = log_site(maker.log, SITE_RUNS, HOST_DEVICE, maker.stack);
    return maker;
}

static uint32_t runs_since_sample(const struct maker *maker)
{
    return maker->sample_at_run == maker->log->samples ? maker->runs_since_sample : 0;
}

void maker_run(struct maker *maker)
{
    if (runs_since_sample(maker) % maker->runs_per_sample == 0)
        log_sample(maker->log);
    maker->runs_since_sample = runs_since_sample(maker) + 1;
    maker->sample_at_run = maker->log->samples;
    log_change(maker->log, maker->runs, 0, 1);
}

void maker_add(struct maker *maker, int64_t bytes)
{
    log_change(maker->log, maker->site, bytes, 1);
    LIST_ADD(maker->log->encoder.pool, maker->items, (struct item){maker->log->samples, bytes});
}

void maker_free(struct maker *maker, size_t index)
{
    struct item *item = &maker->items.items[index];
    log_change(maker->log, maker->site, -item->bytes, -1);
    if (item->birth < maker->log->samples && maker->log->version > 2)
        log_record(maker->log, RECORD_DEATHS,
                   (uint64_t[]){maker->site, item->birth, item->bytes, 1, runs_since_sample(maker)}, 5);
    memmove(item, item + 1, (--maker->items.count - index) * sizeof *item);
}

void maker_trim(struct maker *maker, size_t left)
{
    while (maker->items.count > left)
        maker_free(maker, 0);
}

void maker_read(struct maker *maker, size_t index, uint32_t reader)
{
    struct item item = maker->items.items[index];
    if (item.birth < maker->log->samples)
        log_record(maker->log, RECORD_READS, (uint64_t[]){maker->site, item.birth, item.bytes, reader}, 4);
}
