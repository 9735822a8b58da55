// Pointers from memory that is alive by definition. A holder becomes an object only if it points at something
// young.
#include "preload/blocks/regions.h"
#include "preload/core/ranges.h"
#include "preload/core/symbols.h"
#include "preload/python/runtime.h"
#include "preload/snapshot/maps.h"
#include "preload/snapshot/walk.h"

enum { ROW = 32, LARGEST_STACK = 16 << 20, LARGEST_OLD_BLOCK = 4 << 20 };

// It is added at its first pointer.
struct holder {
    enum object_class class;
    uintptr_t address;
    struct block block;
};

static struct {
    struct holder holder;
    object_id id;
    enum rank rank;
    uintptr_t start, end, cfa;
    bool needs_start; // a pointer into the middle of a block does not count
} scan;

static void consider(uintptr_t at)
{
    if (scan.holder.class == CLASS_STATIC) {
        scan.holder.address = at;
        scan.id = 0;
    }
    uintptr_t word = FIELD(uintptr_t, at, 0);
    if (scan.needs_start && block_at(word).address != word)
        return;
    if (!scan.id && pointer_could_own(word)) {
        scan.id = object_add(scan.holder.address, scan.holder.block,
                             &(struct sort){.class = scan.holder.class}, MARK_ROOT);
        if (scan.holder.block.tag)
            type_identify_old(scan.id);
    }
    if (scan.id)
        pointer_consider(scan.id, word, scan.rank, scan.cfa ? LINK_STACK_SLOT : LINK_POINTER,
                         scan.cfa ? (uint32_t)(scan.cfa - at) : 0);
}

static void scan_words(uintptr_t unused)
{
    (void)unused;
    for (uintptr_t at = (scan.start + 7) & ~(uintptr_t)7, end = scan.end; at + 8 <= end; at += 8) {
        prefetch_next_page((const void *)at, 8);
        if (UNLIKELY(may_be_young(FIELD(uintptr_t, at, 0))))
            consider(at);
    }
}

static void scan_range(uintptr_t start, uintptr_t end)
{
    scan.start = start;
    scan.end = end;
    guarded(scan_words, 0);
}

static void begin(struct holder holder, enum rank rank, uintptr_t cfa)
{
    scan = (__typeof__(scan)){.holder = holder, .rank = rank, .cfa = cfa};
}

// There are a million old blocks, and few point at anything young. So neighbours are first read as one.
static struct row {
    struct holder blocks[ROW];
    size_t count;
    uintptr_t end;
    bool may_hold_young;
} row;

static void read_row(uintptr_t unused)
{
    (void)unused;
    bool found = false;
    for (uintptr_t at = row.blocks[0].address, end = row.end; at + 8 <= end; at += 8) {
        __builtin_prefetch((const void *)(at + SMALL_PAGE));
        found |= may_be_young(FIELD(uintptr_t, at, 0));
    }
    row.may_hold_young = found;
}

static void scan_old_block(struct holder holder)
{
    if (may_be_young(holder.address) && young_exactly_at(holder.address)) // a tensor has adopted it
        return;
    begin(holder, RANK_OLD, 0);
    if (holder.block.size < LARGEST_OLD_BLOCK)
        scan_range(holder.address, holder.address + holder.block.size);
    else
        maps_each_written(holder.address, holder.address + holder.block.size, scan_range);
}

static void scan_row(void)
{
    if (row.count == 1 || (row.count && (!guarded(read_row, 0) || row.may_hold_young)))
        for (size_t i = 0; i < row.count; i++)
            scan_old_block(row.blocks[i]);
    row.count = 0;
}

static void add_to_row(uintptr_t address, struct block block, void *context)
{
    enum { LARGEST_GAP = 64, LONGEST_ROW = 2048 };
    (void)context;
    if (!tag_is_old(block.tag) || tag_kind(block.tag) != BLOCK_NATIVE)
        return;
    if (row.count == ROW || address - row.end > LARGEST_GAP ||
        address + block.size - row.blocks[0].address > LONGEST_ROW)
        scan_row();
    row.blocks[row.count++] = (struct holder){CLASS_BLOCK, address, block};
    row.end = address + block.size;
}

static bool has_gpu_driver(void)
{
    const struct link_map *library = object_first();
    while (library && !strstr(library->l_name, "libcuda.so"))
        library = library->l_next;
    return library;
}

static void scan_library_data(uintptr_t address)
{
    const struct link_map *library = (const struct link_map *)address;
    // The GPU driver lists every allocation that it has made, which does not make it their holder.
    if (strstr(library->l_name, "libcuda.so"))
        return;
    // This has as much data as all the rest of PyTorch and its heap, and without a driver it cannot have run.
    if (strstr(library->l_name, "libcublasLt.so") && !has_gpu_driver())
        return;
    size_t count = 0;
    const ElfW(Phdr) *segments = object_segments(library, &count);
    uintptr_t constant_end = 0; // what only the loader wrote comes first
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_GNU_RELRO)
            constant_end = library->l_addr + segments[i].p_vaddr + segments[i].p_memsz;
    // The interpreter's free lists and method cache are as full of leftovers as a stack.
    begin((struct holder){.class = CLASS_STATIC}, library == python.object ? RANK_STACK : RANK_OLD, 0);
    // malloc's own pointers to chunks that it has since joined and handed out lie within those blocks.
    scan.needs_start = strstr(library->l_name, "/libc.so");
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = library->l_addr + segments[i].p_vaddr;
        uintptr_t end = start + segments[i].p_memsz;
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_W)
            maps_each_written(constant_end > start && constant_end <= end ? constant_end : start, end,
                              scan_range);
    }
}

// Up to Python 3.13, atexit's first table is allocated before any hook can see it. In the interpreter's state
// its address is followed by its length and its capacity.
static void scan_exit_callbacks(uintptr_t interpreter)
{
    enum { CAPACITY = 32, STATE_BYTES = 32 << 10 };
    uintptr_t runtime = (uintptr_t)symbol_in(python.object, "_PyRuntime"); // in 3.10 the state has no name
    for (uintptr_t at = interpreter; at < interpreter + STATE_BYTES; at += 8) {
        uintptr_t table = FIELD(uintptr_t, at, 0);
        uint32_t length = FIELD(uint32_t, at, 8);
        if (FIELD(uint32_t, at, 12) == CAPACITY && length <= CAPACITY && !may_be_young(table) &&
            maps_find(table)) {
            object_id field =
                object_add(runtime, (struct block){0}, &(struct sort){.class = CLASS_STATIC}, MARK_ROOT);
            begin((struct holder){0}, RANK_OLD, 0);
            scan.id = object_add(table, (struct block){0}, &(struct sort){.class = CLASS_PYTHON_BUFFER}, 0);
            object_explain(scan.id);
            graph_suggest(field, scan.id, LINK_POINTER, RANK_CERTAIN, 0);
            scan_range(table, table + 8 * (uintptr_t)length);
        }
    }
}

static struct range found_stack;

// From glibc 2.42 on no guard mapping parts one thread's stack from the next. But a thread's descriptor lies
// in its stack's memory, and has that memory's start and size somewhere in it.
static void find_stack(uintptr_t descriptor)
{
    enum {
        DESCRIPTOR_BYTES = 1792,
        LEAST_STACK = 8 << 10,
        LARGEST_GUARD = 1 << 20,
        MOST_ABOVE_DESCRIPTOR = 1 << 20
    };
    const struct mapped *mapped = maps_find(descriptor);
    for (size_t offset = 0; mapped && offset < DESCRIPTOR_BYTES && !found_stack.end; offset += 8) {
        uintptr_t start = FIELD(uintptr_t, descriptor, offset);
        uintptr_t end = start + FIELD(size_t, descriptor, offset + 8);
        if (start + LARGEST_GUARD >= mapped->start && start < descriptor - LEAST_STACK && end > descriptor &&
            end - descriptor < MOST_ABOVE_DESCRIPTOR && end <= mapped->end)
            found_stack = (struct range){start > mapped->start ? start : mapped->start, end};
    }
}

// The stack that has `address`, or an empty range.
static struct range stack_of(const struct snapshot_thread *thread, uintptr_t address)
{
    found_stack = (struct range){0};
    guarded(find_stack, thread->descriptor);
    if (address >= found_stack.start && address < found_stack.end)
        return found_stack;
    // It is the first thread's, or a fiber's, which may be a small part of some huge mapping.
    const struct mapped *mapped = maps_find(address);
    if (!mapped || mapped->end - address >= LARGEST_STACK)
        return (struct range){0};
    return (struct range){mapped->end - mapped->start < LARGEST_STACK ? mapped->start
                                                                      : mapped->end - LARGEST_STACK,
                          mapped->end};
}

static void scan_thread(const struct snapshot_thread *thread, uintptr_t lowest)
{
    begin((struct holder){.class = CLASS_NATIVE_FRAME}, RANK_STACK, 0);
    struct range stack = stack_of(thread, lowest ? lowest : thread->stack_address);
    maps_each_written(lowest ? lowest : stack.start, stack.end, scan_range);
    const struct mapped *locals = maps_find(thread->locals_address);
    if (locals && (thread->locals_address < stack.start || thread->locals_address >= stack.end)) {
        uintptr_t start = thread->locals_address - ARCH_LOCALS_BELOW;
        uintptr_t end = thread->locals_address + ARCH_LOCALS_ABOVE;
        scan_range(start > locals->start ? start : locals->start, end < locals->end ? end : locals->end);
    }
}

static void scan_stacks(const struct walk_request *request)
{
    uintptr_t rest = request->caller_sp;
    for (int i = 0; i < request->frame_count && request->frames[i].cfa; i++) {
        const struct native_frame *frame = &request->frames[i];
        if (!i) { // the tracer's own frames, with the caller's registers
            begin((struct holder){.class = CLASS_NATIVE_FRAME}, RANK_STACK, 0);
            scan_range(rest, frame->sp);
        }
        begin((struct holder){.address = frame->pc, .class = CLASS_NATIVE_FRAME}, RANK_STACK, frame->cfa);
        scan_range(frame->sp, frame->cfa);
        rest = frame->cfa;
    }
    for (const struct snapshot_thread *thread = request->threads; thread; thread = thread->next)
        scan_thread(thread, thread == request->caller ? rest : 0);
}

void roots_find(const struct walk_request *request)
{
    for (size_t i = 0; i < addresses.with_old_blocks.count; i++)
        shadow_each_near(addresses.with_old_blocks.items[i], add_to_row, NULL);
    mappings_each(add_to_row, NULL);
    scan_row();
    for (const struct link_map *library = object_first(); library; library = library->l_next)
        if (library->l_ld != _DYNAMIC)
            guarded(scan_library_data, (uintptr_t)library);
    if (python.object && python.is_initialized())
        guarded(scan_exit_callbacks, python.main_interpreter());
    scan_stacks(request);
}
