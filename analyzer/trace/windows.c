#include "analyzer/trace/windows.h"

#include "analyzer/base/map.h"

// What was last at each address.
struct addresses {
    struct map numbers;
    LIST(uint32_t) values;
};

struct reader {
    struct pool *pool, scratch;
    const struct process *process;
    struct windows windows;
    LIST(const char *) texts;
    struct addresses blocks, nodes;
    const char *node; // the one that is running
    uint32_t forward;
    int64_t total_bytes; // of all blocks, to keep sums from overflowing
};

static uint32_t *at_address(struct reader *reader, struct addresses *addresses, uint64_t address)
{
    uint32_t number = map_number(&reader->scratch, &addresses->numbers, address);
    if (number == addresses->values.count)
        LIST_ADD(&reader->scratch, addresses->values, 0);
    return &addresses->values.items[number];
}

static uint32_t now(const struct reader *reader)
{
    return (uint32_t)reader->windows.events.count;
}

static struct window *current(struct reader *reader)
{
    return &reader->windows.all.items[reader->windows.all.count - 1];
}

static void add_event(struct reader *reader, struct event event)
{
    if (event.kind != WINDOW_NODE_RUN)
        event.op = (uint32_t)reader->windows.operators.count - 1;
    LIST_ADD(reader->pool, reader->windows.events, event);
    current(reader)->end = now(reader);
}

// 0 unless a live block is there.
static uint32_t read_block(struct reader *reader, struct decoder *in)
{
    uint32_t block = *at_address(reader, &reader->blocks, decode_number(in));
    return reader->windows.blocks.items[block].died == STILL_ALIVE ? block : 0;
}

static const char *read_text(struct reader *reader, struct decoder *in)
{
    return reader->texts.items[decode_below(in, reader->texts.count)];
}

// Every block counts as gone, until it is listed again.
static void read_open(struct reader *reader, struct decoder *in)
{
    struct windows *windows = &reader->windows;
    struct window window = {now(reader), .sample = decode_below(in, UINT32_MAX)};
    window.seconds = (double)decode_number(in) / 1e9;
    for (size_t i = 0; i < reader->blocks.values.count; i++)
        if (windows->blocks.items[reader->blocks.values.items[i]].died == STILL_ALIVE)
            windows->blocks.items[reader->blocks.values.items[i]].died = now(reader);
    LIST_ADD(reader->pool, windows->all, window);
    LIST_ADD(reader->pool, windows->operators, (struct window_operator){.first = now(reader)});
    add_event(reader, (struct event){.kind = WINDOW_OPEN});
    reader->node = NULL;
    reader->forward = 0;
}

static void read_birth(struct reader *reader, struct decoder *in, bool is_seen)
{
    struct windows *windows = &reader->windows;
    struct window_block block = {decode_number(in), .died = STILL_ALIVE};
    block.site = decode_below(in, reader->process->sites.count);
    block.bytes = (int64_t)decode_below(in, LARGEST_AMOUNT);
    block.sample = decode_below(in, UINT32_MAX);
    block.device = reader->process->sites.items[block.site].device;
    block.born = is_seen ? now(reader) : current(reader)->first;
    block.maker = is_seen ? (uint32_t)windows->operators.count - 1 : 0;
    if ((in->failed |= (reader->total_bytes += block.bytes) > (int64_t)(4096 * LARGEST_AMOUNT)))
        return;
    uint32_t *number = at_address(reader, &reader->blocks, block.address);
    struct window_block *old = &windows->blocks.items[*number];
    if (!is_seen && *number && old->died == block.born && !old->death_seen && old->site == block.site &&
        old->bytes == block.bytes && old->sample == block.sample) {
        old->died = STILL_ALIVE;
        return;
    }
    old->died = old->died == STILL_ALIVE ? block.born : old->died;
    *number = (uint32_t)windows->blocks.count;
    LIST_ADD(reader->pool, windows->blocks, block);
    if (is_seen)
        add_event(reader, (struct event){WINDOW_BIRTH, .block = *number});
}

static void read_shape(struct reader *reader, struct decoder *in)
{
    struct shape shape = {decode_below(in, UINT32_MAX), .elements = 1};
    shape.dimensions = decode_below(in, WINDOW_DIMENSIONS + 1);
    for (uint32_t i = 0; i < shape.dimensions; i++)
        shape.elements *= shape.sizes[i] = decode_number(in) % LARGEST_AMOUNT;
    shape.elements %= LARGEST_AMOUNT;
    LIST_ADD(reader->pool, reader->windows.shapes, shape);
}

static void read_operator(struct reader *reader, struct decoder *in)
{
    struct window_operator entry = {read_text(reader, in), .first = now(reader)};
    entry.stack = decode_below(in, reader->process->stacks.count);
    entry.layer = decode_below(in, reader->process->layers.count);
    uint64_t flags = decode_number(in);
    entry.begins_call = flags & OPERATOR_BEGINS_CALL;
    entry.node = !(flags & OPERATOR_IN_NODE) ? NULL : reader->node ? reader->node : "";
    entry.forward = entry.node ? reader->forward : 0;
    LIST_ADD(reader->pool, reader->windows.operators, entry);
    add_event(reader, (struct event){.kind = WINDOW_OPERATOR});
}

static void read_use(struct reader *reader, enum window_event kind, struct decoder *in)
{
    struct windows *windows = &reader->windows;
    struct event event = {kind, .block = read_block(reader, in)};
    struct window_block *block = &windows->blocks.items[event.block];
    if (kind == WINDOW_READ) {
        event.shape = decode_below(in, windows->shapes.count);
        event.amount = (int64_t)(decode_number(in) % LARGEST_AMOUNT);
    }
    if (!event.block)
        return;
    // An expanded view has more elements than the block has bytes. A storage is copied as bytes.
    const struct shape *before = &windows->shapes.items[block->shape];
    uint64_t elements = windows->shapes.items[event.shape].elements;
    if (elements > before->elements &&
        (!before->dtype || before->dtype == windows->shapes.items[event.shape].dtype) &&
        elements <= (uint64_t)block->bytes && (uint64_t)block->bytes % elements == 0)
        block->shape = event.shape;
    if (kind == WINDOW_DEATH) {
        block->died = now(reader);
        block->death_seen = true;
    }
    add_event(reader, event);
}

static void read_holding(struct reader *reader, struct decoder *in)
{
    struct window_holding holding = {read_block(reader, in), .time = now(reader) - 1};
    holding.name = read_text(reader, in);
    holding.stack = decode_below(in, reader->process->stacks.count);
    holding.kind = decode_below(in, VARIABLE_KINDS);
    holding.flags = (unsigned)decode_number(in);
    if (holding.block)
        LIST_ADD(reader->pool, reader->windows.holdings, holding);
}

static void read_node(struct reader *reader, enum window_event kind, struct decoder *in)
{
    uint32_t *maker = at_address(reader, &reader->nodes, decode_number(in));
    if (kind == WINDOW_NODE_MADE) {
        *maker = (uint32_t)reader->windows.operators.count - 1;
        add_event(reader, (struct event){.kind = kind});
        return;
    }
    reader->node = read_text(reader, in);
    // A leaf's node is made unseen, perhaps where another has been.
    bool is_leaf = reader->node && strstr(reader->node, "AccumulateGrad");
    reader->forward = is_leaf ? 0 : *maker;
    add_event(reader, (struct event){kind, .op = reader->forward});
}

static void read_event(struct reader *reader, struct decoder *in)
{
    enum window_event kind = decode_below(in, WINDOW_EVENTS);
    if ((in->failed |= kind != WINDOW_OPEN && !reader->windows.all.count))
        return;
    if (kind == WINDOW_OPEN) {
        read_open(reader, in);
    } else if (kind == WINDOW_CLOSE) {
        current(reader)->is_closed = true;
        current(reader)->is_cut_short = decode_number(in);
    } else if (kind == WINDOW_TEXT) {
        const char *text = decode_string(in, reader->pool);
        LIST_ADD(&reader->scratch, reader->texts, text);
    } else if (kind == WINDOW_SHAPE) {
        read_shape(reader, in);
    } else if (kind == WINDOW_ALIVE || kind == WINDOW_BIRTH) {
        read_birth(reader, in, kind == WINDOW_BIRTH);
    } else if (kind == WINDOW_REST) {
        struct event event = {kind, .block = decode_below(in, MOST_DEVICES + 1)};
        event.amount = (int64_t)decode_below(in, LARGEST_AMOUNT);
        add_event(reader, event);
    } else if (kind == WINDOW_HOLDING) {
        read_holding(reader, in);
    } else if (kind == WINDOW_NODE_RUN || kind == WINDOW_NODE_MADE) {
        read_node(reader, kind, in);
    } else if (kind == WINDOW_OPERATOR) {
        read_operator(reader, in);
    } else if (kind == WINDOW_OWNER) {
        uint32_t block = read_block(reader, in);
        reader->windows.blocks.items[block].owner = decode_below(in, reader->process->layers.count);
    } else if (kind == WINDOW_BACKWARD || kind == WINDOW_FAILURE) {
        add_event(reader, (struct event){.kind = kind});
    } else {
        read_use(reader, kind, in);
    }
}

struct windows windows_read(struct pool *pool, const struct process *process)
{
    struct reader reader = {.pool = pool, .process = process};
    LIST_ADD(pool, reader.windows.blocks, (struct window_block){0});
    LIST_ADD(pool, reader.windows.operators, (struct window_operator){0});
    LIST_ADD(pool, reader.windows.shapes, (struct shape){0});
    LIST_ADD(&reader.scratch, reader.texts, NULL);
    struct decoder in = {0};
    for (size_t i = 0; i < process->window_records.count && !in.failed; i++) {
        struct bytes record = process->window_records.items[i];
        for (in = (struct decoder){record.start, record.start + record.size, false};
             in.at < in.end && !in.failed;)
            read_event(&reader, &in);
    }
    struct window *last = reader.windows.all.count ? current(&reader) : NULL;
    if (last && !last->is_closed && (in.failed || process->windows_stopped))
        last->is_closed = last->is_cut_short = true;
    pool_release(&reader.scratch);
    return reader.windows;
}

const struct window *windows_at(const struct windows *windows, uint32_t time)
{
    const struct window *window = windows->all.items;
    while (window + 1 < windows->all.items + windows->all.count && window[1].first <= time)
        window++;
    return window;
}
