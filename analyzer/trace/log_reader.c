#include "analyzer/base/map.h"
#include "analyzer/trace/memory_reader.h"

#include <stdlib.h>

enum { DEEPEST_STACK = 1024 };

struct reader {
    struct process *process;
    struct sample next;   // its counts are kept up to date
    uint64_t total_bytes; // of all sites, ignoring signs, to keep sums from overflowing
    LIST(uint16_t) depths;
    struct map lines;       // under each caller
    LIST(uint32_t) on_line; // how many stacks each has had
    struct memory_reader memory;
};

// For a field that older writers left out.
static uint64_t optional_number(struct decoder *in)
{
    return in->at < in->end ? decode_number(in) : 0;
}

static void read_process(struct process *process, struct decoder *in)
{
    process->pid = decode_below(in, INT32_MAX);
    process->parent_pid = decode_below(in, INT32_MAX);
    process->identity = decode_number(in);
    process->parent_identity = decode_number(in);
    process->image = decode_below(in, INT32_MAX);
    process->start = decode_below(in, INT64_MAX);
    process->rank = (int64_t)decode_below(in, INT32_MAX) - 1;
    process->forked = decode_number(in);
    process->host = decode_string(in, &process->pool);
    for (uint64_t count = decode_number(in); count && !in->failed; count--) {
        const char *word = decode_string(in, &process->pool);
        LIST_ADD(&process->pool, process->command, word);
    }
    process->run_name = optional_number(in);
    process->command_name = optional_number(in);
}

static void read_module(struct process *process, struct decoder *in)
{
    struct module module = {.path = decode_string(in, &process->pool)};
    module.build_id = decode_bytes(in);
    module.build_id.start =
        (const uint8_t *)pool_copy(&process->pool, module.build_id.start, module.build_id.size);
    LIST_ADD(&process->pool, process->modules, module);
}

static void read_function(struct process *process, struct decoder *in)
{
    struct function function = {.file = decode_string(in, &process->pool)};
    function.name = decode_string(in, &process->pool);
    function.user = function.loose = decode_number(in);
    function.source = decode_number(in);
    LIST_ADD(&process->pool, process->functions, function);
}

static void read_packages(struct process *process, struct decoder *in)
{
    struct installation installation = {decode_string(in, &process->pool), ""};
    for (;; installation.entry = decode_string(in, &process->pool)) {
        LIST_ADD(&process->pool, process->installations, installation);
        if (in->failed || in->at == in->end)
            return;
    }
}

// Before version 3, only their order tells a line's expressions apart.
static uint32_t order_on_line(struct reader *reader, const struct stack *stack)
{
    struct pool *pool = &reader->process->pool;
    uint32_t line = map_number(pool, &reader->lines,
                               hash_mix(hash_mix(hash_mix(1, stack->parent), stack->code), stack->place));
    if (line == reader->on_line.count)
        LIST_ADD(pool, reader->on_line, 0);
    return reader->on_line.items[line]++;
}

static void read_stack(struct reader *reader, struct decoder *in)
{
    struct process *process = reader->process;
    struct stack stack = {.parent = decode_below(in, process->stacks.count)};
    stack.kind = decode_below(in, FRAME_STARTUP + 1);
    stack.code =
        decode_below(in, stack.kind == FRAME_PYTHON ? process->functions.count : process->modules.count);
    stack.place = decode_below(in, stack.kind == FRAME_PYTHON ? INT32_MAX : LARGEST_AMOUNT);
    stack.expression = process->version > 2 ? decode_below(in, UINT32_MAX) : order_on_line(reader, &stack);
    uint16_t depth = reader->depths.items[stack.parent] + 1;
    in->failed |= depth > DEEPEST_STACK;
    LIST_ADD(&process->pool, reader->depths, depth);
    LIST_ADD(&process->pool, process->stacks, stack);
}

static void read_site(struct process *process, struct decoder *in)
{
    bool lacks_pools = process->version == 1;
    struct site site = {.kind = decode_below(in, SITE_KINDS - lacks_pools)};
    site.kind += lacks_pools && site.kind >= SITE_DEVICE_POOL;
    site.device = (int)decode_below(in, MOST_DEVICES + 1) - 1;
    site.stack = decode_below(in, process->stacks.count);
    site.module = decode_below(in, process->modules.count);
    site.offset = decode_below(in, LARGEST_AMOUNT);
    site.layer = in->at < in->end ? decode_below(in, process->layers.count) : 0;
    LIST_ADD(&process->pool, process->sites, site);
}

static void read_deltas(struct reader *reader, struct decoder *in)
{
    struct process *process = reader->process;
    while (in->at < in->end) {
        struct delta delta = {.site = decode_below(in, process->sites.count)};
        delta.bytes = decode_signed(in);
        delta.blocks = (int32_t)decode_signed(in);
        delta.below = process->version > 2 ? (int64_t)decode_below(in, LARGEST_AMOUNT) : 0;
        delta.above = process->version > 2 ? (int64_t)decode_below(in, LARGEST_AMOUNT) : 0;
        struct site *site = &process->sites.items[delta.site];
        reader->total_bytes += llabs(site->logged.bytes + delta.bytes) - llabs(site->logged.bytes);
        if ((in->failed |= reader->total_bytes > 64 * LARGEST_AMOUNT))
            return;
        site->logged.bytes += delta.bytes;
        site->logged.blocks += delta.blocks;
        reader->next.tensors += site->kind == SITE_TENSORS_BORN ? delta.blocks : 0;
        reader->next.backwards += site->kind == SITE_BACKWARDS ? delta.blocks : 0;
        struct delta *fall = process->deltas.count > reader->next.deltas_end
                                 ? &process->deltas.items[process->deltas.count - 1]
                                 : NULL;
        if (fall && fall->site == delta.site && fall->bytes < 0 && delta.bytes > 0 && !delta.blocks)
            *fall = (struct delta){delta.site, fall->blocks, fall->bytes + delta.bytes, .below = delta.bytes};
        else
            LIST_ADD(&process->pool, process->deltas, delta);
    }
}

static void read_fates(struct process *process, enum record_type type, struct decoder *in)
{
    while (in->at < in->end && !in->failed) {
        struct fate fate = {.site = decode_below(in, process->sites.count), .sample = process->samples.count};
        fate.birth = decode_below(in, process->samples.count);
        fate.amount.bytes = (int64_t)decode_below(in, LARGEST_AMOUNT);
        if (type == RECORD_DEATHS) {
            fate.amount.blocks = (int64_t)decode_below(in, UINT32_MAX);
            fate.run = (uint32_t)decode_number(in);
        } else {
            fate.reader = decode_below(in, process->stacks.count);
        }
        if (!in->failed && type == RECORD_DEATHS)
            LIST_ADD(&process->pool, process->deaths, fate);
        else if (!in->failed && type == RECORD_COLLECTED)
            LIST_ADD(&process->pool, process->collected, fate);
        else if (!in->failed)
            LIST_ADD(&process->pool, process->reads, fate);
    }
}

static void read_sample(struct reader *reader, struct decoder *in)
{
    struct process *process = reader->process;
    struct sample *sample = &reader->next;
    double seconds = (double)decode_below(in, (uint64_t)1 << 60) / 1e9;
    sample->seconds = seconds > sample->seconds ? seconds : sample->seconds;
    decode_number(in);
    sample->resident = (int64_t)decode_below(in, LARGEST_AMOUNT);
    double allocations = in->at < in->end ? (double)decode_number(in) : seconds * 1e9;
    sample->allocations = allocations > sample->allocations ? allocations : sample->allocations;
    sample->sees_reads = optional_number(in);
    sample->deltas_end = process->deltas.count;
    if (!in->failed)
        LIST_ADD(&process->pool, process->samples, *sample);
}

static void read_snapshot(struct process *process, struct decoder *in)
{
    struct snapshot_note note = {.number = decode_below(in, UINT32_MAX),
                                 .sample = process->samples.count - 1};
    note.reason = decode_below(in, REASON_COUNT);
    note.label = decode_string(in, &process->pool);
    note.collector = optional_number(in) % (COLLECTOR_OFF + 1);
    const struct snapshot_note *last =
        process->snapshots.count ? &process->snapshots.items[process->snapshots.count - 1] : NULL;
    // Other threads may work on after the main one has returned.
    note.after_work = note.reason == REASON_EXIT || (last && last->after_work &&
                                                     process->samples.items[last->sample].tensors ==
                                                         process->samples.items[note.sample].tensors);
    if (!(in->failed |= !process->samples.count))
        LIST_ADD(&process->pool, process->snapshots, note);
}

static void read_failure(struct process *process, struct decoder *in)
{
    struct failure failure = {.device = (int)decode_below(in, MOST_DEVICES + 1) - 1,
                              .sample = process->samples.count - 1};
    failure.size = decode_number(in) & INT64_MAX;
    failure.stack = decode_below(in, process->stacks.count);
    failure.count = decode_below(in, INT64_MAX);
    if (!in->failed && process->samples.count)
        process->failure = failure;
}

static void read_warning(struct process *process, struct decoder *in)
{
    bool incomplete = decode_number(in);
    const char *text = decode_string(in, &process->pool);
    unsigned spot = (unsigned)optional_number(in);
    process->blind_spots |= spot;
    if (spot != BLIND_TO_PYTHON_CHILD) {
        process_warn(process, incomplete, text);
        return;
    }
    struct untraced_program program = {.from = (double)decode_number(in) / 1e9, .warning = text};
    program.to = (double)decode_number(in) / 1e9;
    LIST_ADD(&process->pool, process->untraced, program);
}

static void read_child_end(struct process *process, struct decoder *in)
{
    struct child_end end = {.pid = decode_number(in)};
    end.from = (double)decode_number(in) / 1e9;
    end.to = (double)decode_number(in) / 1e9;
    end.signal = (int)(optional_number(in) & INT8_MAX);
    LIST_ADD(&process->pool, process->child_ends, end);
}

static void read_record(struct reader *reader, enum record_type type, struct decoder *in)
{
    struct process *process = reader->process;
    if (type == RECORD_MODULE) {
        read_module(process, in);
    } else if (type == RECORD_FUNCTION) {
        read_function(process, in);
    } else if (type == RECORD_PACKAGES) {
        read_packages(process, in);
    } else if (type == RECORD_STACK) {
        read_stack(reader, in);
    } else if (type == RECORD_SITE) {
        read_site(process, in);
    } else if (type == RECORD_DELTAS) {
        read_deltas(reader, in);
    } else if (type == RECORD_DEATHS || type == RECORD_READS || type == RECORD_COLLECTED) {
        read_fates(process, type, in);
    } else if (type == RECORD_SAMPLE) {
        read_sample(reader, in);
    } else if (type == RECORD_SNAPSHOT) {
        read_snapshot(process, in);
    } else if (type == RECORD_OUT_OF_MEMORY) {
        read_failure(process, in);
    } else if (type == RECORD_WARNING) {
        read_warning(process, in);
    } else if (type == RECORD_CHILD_END) {
        read_child_end(process, in);
    } else {
        memory_read_record(&reader->memory, process, type, in);
    }
}

static void read_header(struct process *process, const struct file_header *header)
{
    static const char *const losses[] = {
        "events were lost, as the trace could not grow: the disk was full, or a limit on files was reached",
        "events were lost, as the trace reached LEAKTRACE_MAX_SIZE",
        "events were lost, as the process had no address space left for the tracer",
        "events were lost, as too many came at once, perhaps from a signal handler",
        "nothing was recorded, as the trace's file system has no shared mappings; choose another with "
        "LEAKTRACE_OUTPUT",
        "one of its children was not recorded, as it could not write to the trace directory or that was "
        "full",
        "a snapshot was lost, as the disk was full or a limit on files was reached",
        "its malloc has a layout that leaktrace does not know, so some tensors and holders from before the "
        "attach are missing; start it with `leaktrace run --` instead"};
    for (size_t bit = 0; bit < COUNT_OF(losses); bit++)
        if (seal_intact(header->losses, 0) && header->losses >> bit & 1)
            process_warn(process, true, losses[bit]);
    uint64_t ending = seal_intact(header->ending, 0) ? header->ending : 0;
    process->detached = (ending & ENDING_MASK) == ENDING_DETACHED;
    process->ending = process->detached ? ENDING_NONE : ending & ENDING_MASK;
    process->compacted = ending & ENDING_COMPACTED;
    process->exit_code = (int)(ending >> 8 & 0xff);
}

bool process_read_identity(struct process *process, struct bytes log)
{
    struct file_header header;
    struct decoder records;
    struct decoder payload;
    if (decode_header(log, LOG_MAGIC, &header, &records) != HEADER_GOOD ||
        decode_record(&records, &payload) != RECORD_PROCESS)
        return false;
    read_process(process, &payload);
    return !payload.failed;
}

void process_add_blanks(struct process *process)
{
    LIST_ADD(&process->pool, process->modules, (struct module){0});
    LIST_ADD(&process->pool, process->functions, (struct function){0});
    LIST_ADD(&process->pool, process->stacks, (struct stack){0});
    LIST_ADD(&process->pool, process->sites, (struct site){.kind = SITE_RELEASES});
    LIST_ADD(&process->pool, process->layers, (struct layer){0});
}

enum header_state process_read_log(struct process *process, struct bytes log, uint32_t *version)
{
    struct file_header header = {0};
    struct decoder records;
    struct decoder payload;
    enum header_state state = decode_header(log, LOG_MAGIC, &header, &records);
    *version = process->version = header.version;
    if (state != HEADER_GOOD)
        return state;
    if (decode_record(&records, &payload) != RECORD_PROCESS)
        return HEADER_FOREIGN;
    read_process(process, &payload);
    if (payload.failed)
        return HEADER_FOREIGN;

    struct reader reader = {.process = process};
    process->complete = true;
    read_header(process, &header);
    process_add_blanks(process);
    LIST_ADD(&process->pool, reader.depths, 0);
    for (enum record_type type = 0; !payload.failed && (type = decode_record(&records, &payload));)
        read_record(&reader, type, &payload);
    if (records.failed || payload.failed)
        process_warn(process, true,
                     "its log is damaged or cut short; only what comes before the damage was read");
    for (size_t i = 0; i < process->sites.count; i++)
        process->sites.items[i].at_end = process->sites.items[i].logged;
    return HEADER_GOOD;
}
