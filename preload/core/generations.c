#include "preload/core/generations.h"

#include "preload/core/log.h"
#include "preload/core/table.h"

enum { SLOTS = 512, MOST_ENTRIES = SLOTS / 2, LONGEST_ENTRY = 56 };
_Static_assert(MOST_ENTRIES *LONGEST_ENTRY <= RECORD_MAX_PAYLOAD, "a tally is one record");

struct tally {
    uint32_t count;
    uint16_t slots[SLOTS]; // an entry + 1
    struct entry {
        uint32_t site, birth;
        struct part {
            uint32_t detail; // the blocks that died, or the reader
            uint32_t run;    // of the first of those deaths
            uint64_t bytes;
        } parts[2]; // the earlier and the latest: only deaths in the latest run may be the end of the work
    } entries[MOST_ENTRIES];
};

static struct tally deaths, reads, collected;

static void clear(struct tally *tally)
{
    if (tally->count) // a short process never touches these pages
        memset(tally, 0, offsetof(struct tally, entries));
}

static void log_tally(struct tally *tally, enum record_type type)
{
    for (const struct entry *entry = tally->entries; entry < tally->entries + tally->count; entry++) {
        for (const struct part *part = entry->parts; part < entry->parts + 2; part++) {
            if (!part->bytes && !part->detail)
                continue;
            encode_number(&log_record, entry->site);
            encode_number(&log_record, entry->birth);
            encode_number(&log_record, part->bytes);
            encode_number(&log_record, part->detail);
            if (type == RECORD_DEATHS)
                encode_number(&log_record, part->run);
        }
    }
    if (tally->count)
        log_append(type);
    clear(tally);
}

static struct entry *entry_for(struct tally *tally, enum record_type type, uint32_t site, uint32_t birth)
{
    if (tally->count == MOST_ENTRIES)
        log_tally(tally, type);
    for (size_t at = table_hash(site, birth);; at++) {
        uint16_t *slot = &tally->slots[at % SLOTS];
        if (!*slot) {
            tally->entries[tally->count] = (struct entry){.site = site, .birth = birth};
            *slot = (uint16_t)++tally->count;
        }
        struct entry *entry = &tally->entries[*slot - 1];
        if (entry->site == site && entry->birth == birth)
            return entry;
    }
}

static void add_deaths(struct part *sum, struct part part)
{
    if (part.detail)
        *sum =
            (struct part){sum->detail + part.detail, sum->detail && sum->run < part.run ? sum->run : part.run,
                          sum->bytes + part.bytes};
}

// Several threads' queues bring their runs in any order.
void generations_note_death(uint32_t site, uint32_t birth, uint64_t bytes, uint32_t run)
{
    struct part *earlier = entry_for(&deaths, RECORD_DEATHS, site, birth)->parts;
    struct part *latest = earlier + 1;
    if (run > latest->run) {
        add_deaths(earlier, *latest);
        *latest = (struct part){.run = run};
    }
    add_deaths(run < latest->run ? earlier : latest, (struct part){1, run, bytes});
}

void generations_note_deaths(struct death_queue *queue, uint64_t events, uint32_t samples)
{
    uint32_t at = queue->tail;
    for (uint32_t end = ACQUIRE(queue->head); at != end && queue->items[at % QUEUED_DEATHS].event < events;
         at++) {
        const struct death *death = &queue->items[at % QUEUED_DEATHS];
        generations_note_death(death->site, death->birth, death->bytes,
                               death->samples == samples ? death->run : 0);
        if (death->is_collected)
            entry_for(&collected, RECORD_COLLECTED, death->site, death->birth)->parts->bytes += death->bytes;
    }
    RELEASE(queue->tail, at);
}

void generations_note_read(uint32_t site, uint32_t birth, uint64_t bytes, uint32_t reader)
{
    struct part *part = entry_for(&reads, RECORD_READS, site, birth)->parts;
    part->bytes += bytes;
    part->detail = part->detail ? part->detail : reader;
}

void generations_log(void)
{
    log_tally(&deaths, RECORD_DEATHS);
    log_tally(&reads, RECORD_READS);
    log_tally(&collected, RECORD_COLLECTED);
}

void generations_reset(void)
{
    clear(&deaths);
    clear(&reads);
    clear(&collected);
}
