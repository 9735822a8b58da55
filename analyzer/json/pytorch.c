// The window that has the peak, laid out as torch.cuda.memory._snapshot() is.
#include "analyzer/base/text.h"
#include "analyzer/fit/run.h"
#include "analyzer/holders/shown.h"

#include <math.h>
#include <stdlib.h>

struct exporter {
    struct pool pool;
    struct run *run;
    struct span times;
    json_t *frames, *stacks; // objects, by number: blocks share them
    json_t *events;
};

static bool is_shown(const struct exporter *exporter, const struct window_block *block)
{
    return block->device == exporter->run->peak.device && block->born <= exporter->times.last &&
           block->died > exporter->times.first && block->died > block->born;
}

// Mapped files and small tensors are in no window. A site's become one block that lasts throughout, as large
// as they were at the peak, at an address that no process has.
static void add_unfollowed(struct run *run)
{
    const struct process *process = run->study.process;
    uint64_t address = (uint64_t)1 << 48;
    for (uint32_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        struct amount amount = run->peak.holdings[i].amount;
        if (!site_is_tensor_data(site) || amount.bytes <= 0 ||
            (!site->is_mapped && amount.bytes / WINDOW_BLOCK >= amount.blocks))
            continue;
        LIST_ADD(&run->study.pool, run->windows.blocks,
                 (struct window_block){address, amount.bytes, site->device, i, .died = STILL_ALIVE});
        address += (uint64_t)amount.bytes;
    }
    run->usages.windows = run->windows;
}

static json_t *frame_json(const char *file, int line, const char *name)
{
    return json_pack("{so si so}", "filename", json_text(file ? file : "??"), "line", line, "name",
                     json_text(name ? name : "??"));
}

static json_t *shared_frame(struct exporter *exporter, uint32_t stack)
{
    char key[16];
    snprintf(key, sizeof key, "%u", stack);
    if (!json_object_get(exporter->frames, key)) {
        struct place place = place_of_frame(&exporter->run->study.places, stack);
        json_object_set_new(exporter->frames, key, frame_json(place.file, place.line, place.function));
    }
    return json_object_get(exporter->frames, key);
}

// Innermost first. The viewer shows nothing else of a block, so its operator, node and module are frames too.
static json_t *frames_of(struct exporter *exporter, const struct window_block *block)
{
    struct study *study = &exporter->run->study;
    const struct site *site = &study->process->sites.items[block->site];
    const struct window_operator *maker = &exporter->run->windows.operators.items[block->maker];
    uint32_t layer = site->layer ? site->layer : exporter->run->windows.operators.items[maker->forward].layer;
    char key[64];
    snprintf(key, sizeof key, "%u %u %p %p", block->site, layer, (const void *)maker->name,
             (const void *)maker->node);
    json_t *frames = json_object_get(exporter->stacks, key);
    if (frames)
        return frames;
    json_object_set_new(exporter->stacks, key, frames = json_array());
    if (maker->name)
        json_array_append_new(frames, frame_json("<operator>", 0, maker->name));
    if (maker->node && *maker->node)
        json_array_append_new(frames, frame_json("<node>", 0, maker->node));
    if (layer && study->process->layers.items[layer].parent)
        json_array_append_new(
            frames, frame_json("<module>", 0, shown_layer_path(&exporter->pool, &study->heap, layer)));
    for (uint32_t stack = site->stack; stack; stack = study->process->stacks.items[stack].parent)
        json_array_append(frames, shared_frame(exporter, stack));
    return frames;
}

// Events have no times of their own. The viewer shows that of an allocation, so it gets the sample's before
// it.
static void add_event(struct exporter *exporter, const char *action, const struct window_block *block)
{
    const struct process *process = exporter->run->study.process;
    double seconds = block->sample && block->sample <= process->samples.count
                         ? process->samples.items[block->sample - 1].seconds
                         : 0;
    json_t *event =
        json_pack("{ss sI sI si sO}", "action", action, "addr", (json_int_t)block->address, "size",
                  (json_int_t)block->bytes, "stream", 0, "frames", frames_of(exporter, block));
    if (text_is(action, "alloc"))
        json_object_set_new(event, "time_us",
                            json_integer((json_int_t)(process->start / 1000) + (json_int_t)(seconds * 1e6)));
    json_array_append_new(exporter->events, event);
}

static void add_events(struct exporter *exporter)
{
    const struct windows *windows = &exporter->run->windows;
    for (size_t i = 1; i < windows->blocks.count; i++)
        if (is_shown(exporter, &windows->blocks.items[i]) &&
            windows->blocks.items[i].born <= exporter->times.first)
            add_event(exporter, "alloc", &windows->blocks.items[i]);
    for (int64_t at = exporter->times.first + 1; at <= exporter->times.last; at++) {
        const struct event *event = &windows->events.items[at];
        if ((event->kind != WINDOW_BIRTH && event->kind != WINDOW_DEATH) ||
            !is_shown(exporter, &windows->blocks.items[event->block]))
            continue;
        add_event(exporter, event->kind == WINDOW_BIRTH ? "alloc" : "free_requested",
                  &windows->blocks.items[event->block]);
        if (event->kind == WINDOW_DEATH)
            add_event(exporter, "free_completed", &windows->blocks.items[event->block]);
    }
}

static int by_address(const void *a, const void *b)
{
    return DESCENDING(((const struct window_block *)b)->address, ((const struct window_block *)a)->address);
}

// Returns where it ends.
static uint64_t add_block(json_t *blocks, uint64_t address, uint64_t size, json_t *frames)
{
    if (size)
        json_array_append_new(blocks, json_pack("{sI sI sI ss so}", "address", (json_int_t)address, "size",
                                                (json_int_t)size, "requested_size", (json_int_t)size, "state",
                                                frames ? "active_allocated" : "inactive", "frames",
                                                frames ? json_incref(frames) : json_array()));
    return address + size;
}

// `blocks` lie between `blocks->address` and `end`.
static json_t *segment_json(struct exporter *exporter, const struct window_block *blocks, size_t count,
                            uint64_t end)
{
    json_t *list = json_array();
    uint64_t at = blocks->address;
    json_int_t active = 0;
    for (const struct window_block *block = blocks; block < blocks + count; block++) {
        if (!block_is_alive(block, (uint32_t)exporter->times.last) || block->address < at)
            continue;
        uint64_t size = (uint64_t)block->bytes;
        add_block(list, at, block->address - at, NULL);
        at = add_block(list, block->address, size, frames_of(exporter, block));
        active += (json_int_t)size;
    }
    add_block(list, at, end - at, NULL);
    return json_pack("{si sI sI sI sI sI si ss s[ii] s[] so}", "device", (int)fmax(blocks->device, 0),
                     "address", (json_int_t)blocks->address, "total_size",
                     (json_int_t)(end - blocks->address), "allocated_size", active, "active_size", active,
                     "requested_size", active, "stream", 0, "segment_type", "large", "segment_pool_id", 0, 0,
                     "frames", "blocks", list);
}

// The allocator's own segments are not recorded. These are the ranges of addresses that the blocks used.
static json_t *segments_json(struct exporter *exporter)
{
    const struct windows *windows = &exporter->run->windows;
    LIST(struct window_block) blocks = {0};
    for (size_t i = 1; i < windows->blocks.count; i++)
        if (is_shown(exporter, &windows->blocks.items[i]))
            LIST_ADD(&exporter->pool, blocks, windows->blocks.items[i]);
    LIST_SORT(blocks, by_address);
    json_t *segments = json_array();
    for (size_t first = 0, next = 0; first < blocks.count; first = next) {
        uint64_t end = blocks.items[first].address;
        for (; next < blocks.count && blocks.items[next].address <= end; next++) {
            uint64_t own = blocks.items[next].address + (uint64_t)blocks.items[next].bytes;
            end = own > end ? own : end;
        }
        json_array_append_new(segments, segment_json(exporter, blocks.items + first, next - first, end));
    }
    return segments;
}

json_t *analysis_pytorch_snapshot(const char *directory, const struct analysis_options *options, char *error)
{
    struct symbols symbols = symbols_open();
    struct run run = {.directory = directory};
    json_t *snapshot = NULL;
    bool opened = run_open(&run, &symbols, options, error);
    if (opened && !run.replay.has_peak) {
        snprintf(error, ANALYSIS_ERROR_SIZE,
                 "the peak in %s fell outside the work that was recorded event by event", directory);
    } else if (opened) {
        struct exporter exporter = {
            .run = &run, .frames = json_object(), .stacks = json_object(), .events = json_array()};
        const struct window *window = windows_at(&run.windows, replay_time(&run.replay));
        exporter.times = (struct span){window->first, (int64_t)window->end - 1};
        add_unfollowed(&run);
        add_events(&exporter);
        json_t *traces = json_array();
        for (int device = 0; device < run.peak.device; device++)
            json_array_append_new(traces, json_array());
        json_array_append_new(traces, exporter.events);
        snapshot = json_pack("{so so}", "segments", segments_json(&exporter), "device_traces", traces);
        json_decref(exporter.frames);
        json_decref(exporter.stacks);
        pool_release(&exporter.pool);
    }
    run_close(&run);
    symbols_close(&symbols);
    return snapshot;
}
