#include "analyzer/trace/memory_reader.h"

#include <math.h>

enum { DEEPEST_LAYER = 64 };

static void read_layer(struct process *process, struct decoder *in)
{
    struct layer layer = {.parent = decode_below(in, process->layers.count)};
    layer.name = decode_string(in, &process->pool);
    layer.class = decode_string(in, &process->pool);
    layer.depth = process->layers.items[layer.parent].depth + 1;
    if (!(in->failed |= layer.depth > DEEPEST_LAYER))
        LIST_ADD(&process->pool, process->layers, layer);
}

static void read_peak_sites(struct memory_reader *reader, struct process *process, struct decoder *in)
{
    while (in->at < in->end && !in->failed) {
        struct peak_change entry = {.site = decode_below(in, process->sites.count)};
        entry.holding.amount.bytes = decode_signed(in);
        entry.holding.amount.blocks = decode_signed(in);
        decode_number(in);
        decode_number(in);
        LIST_ADD(&process->pool, reader->pending, entry);
    }
}

static void read_peak(struct memory_reader *reader, struct process *process, struct decoder *in)
{
    struct logged_peak peak = {.device = (int)decode_below(in, MOST_DEVICES + 1) - 1};
    peak.seconds = (double)decode_below(in, (uint64_t)1 << 60) / 1e9;
    peak.sample = decode_below(in, process->samples.count + 1);
    peak.site = decode_below(in, process->sites.count);
    if (in->failed)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < reader->pending.count; i++) {
        struct peak_change entry = reader->pending.items[i];
        if (process->sites.items[entry.site].device == peak.device) {
            process->sites.items[entry.site].at_peak = entry.holding;
            LIST_ADD(&process->pool, process->peak_changes, entry);
        } else {
            reader->pending.items[kept++] = entry;
        }
    }
    peak.changes_end = process->peak_changes.count;
    LIST_ADD(&process->pool, process->all_peaks, peak);
    reader->pending.count = kept;
    struct logged_peak *known = (struct logged_peak *)process_logged_peak(process, peak.device);
    if (known)
        *known = peak;
    else
        LIST_ADD(&process->pool, process->peaks, peak);
}

static void note_limit(struct process *process, int64_t limit)
{
    process->memory_limit = limit ? limit : process->memory_limit;
}

static void read_resident(struct process *process, struct decoder *in)
{
    struct reading reading = {.total = (int64_t)decode_below(in, LARGEST_AMOUNT)};
    reading.anonymous = (int64_t)decode_below(in, reading.total + 1);
    reading.untouched = (int64_t)decode_below(in, LARGEST_AMOUNT);
    reading.heap = decode_signed(in);
    reading.tracer = in->at < in->end ? (int64_t)decode_below(in, LARGEST_AMOUNT) : 0;
    note_limit(process, in->at < in->end ? (int64_t)decode_below(in, LARGEST_AMOUNT) : 0);
    if (!in->failed && process->samples.count)
        process->samples.items[process->samples.count - 1].reading = reading;
}

// A mapping is touched bit by bit, so the largest share seen is the best guess at what it comes to.
static void note_untouched(struct site *site, double untouched)
{
    site->untouched = site->was_asked ? fmin(site->untouched, untouched) : untouched;
    site->was_asked = true;
}

static void note_touched(struct process *process, const struct census_entry *entry, uint64_t mapped)
{
    struct site *site = entry->site < process->sites.count ? &process->sites.items[entry->site] : NULL;
    if (!site || site->kind != SITE_MAPPING || !mapped)
        return;
    note_untouched(site, 1 - fmin((double)entry->bytes / (double)mapped, 1));
    site->is_private = entry->kind == ITEM_TOUCHED;
}

static void read_mapped_tensors(struct process *process, struct decoder *in)
{
    struct site *site = &process->sites.items[decode_below(in, process->sites.count)];
    uint64_t mapped = decode_below(in, INT64_MAX);
    uint64_t resident = decode_below(in, mapped + 1);
    uint64_t written = decode_below(in, resident + 1);
    if (in->failed || site->kind != SITE_TENSOR_DATA)
        return;
    site->is_mapped = true;
    if (!mapped)
        return;
    note_untouched(site, 1 - (double)resident / (double)mapped);
    site->written = fmax(site->written, (double)written / (double)mapped);
}

static void read_census(struct process *process, struct decoder *in)
{
    struct census census = {.sample = (int64_t)process->samples.count - 1};
    for (uint64_t i = 0, count = decode_number(in); i < count && !in->failed; i++) {
        int64_t figure = (int64_t)decode_below(in, LARGEST_AMOUNT);
        if (i < CENSUS_FIGURES)
            census.figures[i] = figure;
    }
    note_limit(process, census.figures[CENSUS_LIMIT]);
    while (in->at < in->end && !in->failed) {
        struct census_entry entry = {.kind = decode_below(in, UINT8_MAX)};
        entry.name = decode_string(in, &process->pool);
        entry.site = decode_below(in, UINT32_MAX);
        entry.bytes = (int64_t)decode_below(in, LARGEST_AMOUNT);
        uint64_t mapped = decode_number(in);
        if ((entry.kind == ITEM_TOUCHED || entry.kind == ITEM_TOUCHED_FILE) && !in->failed)
            note_touched(process, &entry, mapped);
        else
            LIST_ADD(&process->pool, census.entries, entry);
    }
    if (!in->failed && process->samples.count)
        LIST_ADD(&process->pool, process->censuses, census);
}

static void read_counts(struct process *process, struct decoder *in)
{
    struct counts counts = {.sample = (int64_t)process->samples.count};
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        counts.of[kind] = (int64_t)decode_below(in, INT32_MAX);
    if (!in->failed)
        LIST_ADD(&process->pool, process->counts, counts);
}

static void keep_window_record(struct process *process, const struct decoder *in)
{
    size_t size = in->end - in->at;
    struct bytes copy = {(const uint8_t *)pool_copy(&process->pool, in->at, size), size};
    LIST_ADD(&process->pool, process->window_records, copy);
    process->windows_stopped |= !size;
}

static void read_lengths(struct process *process, struct decoder *in)
{
    while (process->samples.count && in->at < in->end && !in->failed) {
        struct length length = {process->samples.count - 1, .address = decode_number(in)};
        length.items = decode_number(in);
        LIST_ADD(&process->pool, process->lengths, length);
    }
}

void memory_read_record(struct memory_reader *reader, struct process *process, enum record_type type,
                        struct decoder *in)
{
    if (type == RECORD_LAYER)
        read_layer(process, in);
    else if (type == RECORD_PEAK_SITES)
        read_peak_sites(reader, process, in);
    else if (type == RECORD_PEAK)
        read_peak(reader, process, in);
    else if (type == RECORD_RESIDENT)
        read_resident(process, in);
    else if (type == RECORD_CENSUS)
        read_census(process, in);
    else if (type == RECORD_WINDOW)
        keep_window_record(process, in);
    else if (type == RECORD_LENGTHS)
        read_lengths(process, in);
    else if (type == RECORD_COUNTS)
        read_counts(process, in);
    else if (type == RECORD_MAPPED_TENSORS)
        read_mapped_tensors(process, in);
}
