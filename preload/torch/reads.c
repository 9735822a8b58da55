// Operators' inputs come from a callback of at::RecordFunction. Where its record has them, and which values
// are lists, differs between releases and is asked of PyTorch.
#include "preload/torch/reads.h"

#include "preload/blocks/regions.h"
#include "preload/core/generations.h"
#include "preload/core/log.h"
#include "preload/core/peek.h"
#include "preload/core/symbols.h"
#include "preload/record/origin.h"
#include "preload/record/piles.h"
#include "preload/record/windows.h"
#include "preload/torch/names.h"
#include "preload/torch/shapes.h"

struct value { // c10::IValue
    const uintptr_t *payload;
    uint32_t tag;
};

struct callback { // at::RecordFunctionCallback
    void *start, *end;
    double probability;
    bool scopes[10], needs_inputs, needs_outputs, needs_ids;
};

enum { LEAST_ARRAY = 1024 }; // NumPy reuses the blocks of smaller ones
enum { BYTES_HEADER = 32 };
enum { OPERATOR_SCOPE = 0, SCRIPT_SCOPE = 2 }; // at::RecordScope
enum { TENSOR_TAG = 1, TAGS = 64, RECORD_WORDS = 128 };

static struct {
    struct lock lock;
    uint64_t handle; // 0 while off
    const char *(*name_of)(const void *record);
    enum { TAG_UNKNOWN, TAG_LIST, TAG_OTHER } tags[TAGS];
    size_t inputs_at; // in words
} torch;

// False if it is of no pile, or the run that made it may still be going on.
static bool note_use(struct thread *thread, uintptr_t address, struct block block, bool is_node)
{
    uint32_t site = tag_site(block.tag);
    uint32_t birth = tag_birth(block.tag) - shadow_first_birth;
    struct statement *maker = birth < LOAD(ledger.samples) ? statement_of_site(site) : NULL;
    if (!maker || thread->is_exiting)
        return false;
    bool is_later = birth < LOAD(maker->birth_at_run);
    if (!is_later && self.within_operation) // as when rand() fills in its result through another operator
        return false;
    bool shows_use = !is_node && (is_later || piles_own_read_suffices(maker, block.size));
    // No runs are counted on a thread of the platform's own, such as the one that takes a pool's results.
    is_later |= !LOAD(maker->runs);
    // A statement reads its own last result before it is seen to run again.
    bool needs_reader = !is_node && (is_later ? LOAD(maker->birth_at_read) != LOAD(ledger.samples) + 1
                                              : maker->growth.is_watched);
    const struct stack *reader = needs_reader ? origin_find(thread, NEED_TENSOR, 0).stack : NULL;
    if (!is_later && !(reader && reader->statement == maker && !reader->in_model))
        return false;
    lock_take(&log_lock);
    generations_note_read(site, birth, block.size, reader ? reader->id : 0);
    if (!is_node)
        STORE(maker->birth_at_read, ledger.samples + 1);
    if (shows_use) {
        maker->growth.first_read = maker->growth.bytes_read ? maker->growth.first_read : maker->runs;
        // Each row of a batch is a view of the same block, and an operator's helpers take its inputs again.
        maker->growth.bytes_read += recent_add(&maker->growth.blocks_read, address) ? (int64_t)block.size : 0;
        if (maker->growth.is_watched)
            piles_review_reads();
    }
    lock_drop(&log_lock);
    return true;
}

void reads_note_node(struct thread *thread, const void *node)
{
    struct block block = shadow_find((uintptr_t)node);
    if (block.tag)
        note_use(thread, (uintptr_t)node, block, true);
}

// The block of an array or a buffer that has its data there. `*address` becomes the block's.
static struct block array_at(uintptr_t *address)
{
    struct block block = shadow_find(*address);
    if (block.tag || *address < BYTES_HEADER)
        return block;
    // An unpickled array has its data inside a bytes object.
    block = shadow_find(*address -= BYTES_HEADER);
    return block.size >= LEAST_ARRAY && tag_kind(block.tag) == BLOCK_PYTHON ? block : (struct block){0};
}

void reads_note_array(struct thread *thread, const void *data)
{
    uintptr_t address = (uintptr_t)data;
    struct block block = array_at(&address);
    if (block.tag && block.size >= LEAST_ARRAY)
        note_use(thread, address, block, false);
}

void reads_note_borrowed(const struct storage *storage)
{
    uintptr_t address = (uintptr_t)storage->pointer.data;
    struct block block = array_at(&address);
    struct statement *maker = block.tag ? statement_of_site(tag_site(block.tag)) : NULL;
    if (maker)
        STORE(maker->makes_readable_data, true);
}

bool reads_note_storage(struct thread *thread, const void *storage)
{
    uintptr_t address = storage ? *(const uintptr_t *)after_counts(storage) : 0;
    struct block block = data_at(address);
    block = block.tag ? block : array_at(&address);
    return block.tag && note_use(thread, address, block, false);
}

// 0 unless it is a block that windows follow.
static uintptr_t address_in_window(const void *storage)
{
    uintptr_t address = storage && LOAD(windows_open) ? *(const uintptr_t *)after_counts(storage) : 0;
    return address && data_at(address).size >= WINDOW_BLOCK ? address : 0;
}

void reads_note_in_window(struct thread *thread, enum window_event event, const void *storage)
{
    uintptr_t address = address_in_window(storage);
    if (address)
        windows_note(thread, event, address);
}

static void note_input(struct thread *thread, const void *tensor)
{
    const void *storage = storage_of(tensor);
    uintptr_t address = address_in_window(storage);
    if (address) {
        uint64_t offset = 0;
        struct shape shape = shape_of(tensor, &offset);
        windows_note_read(thread, address, &shape, offset);
    }
    if (!LOAD(piles.want_reads))
        return;
    reads_note_storage(thread, storage);
    if (!storage && shadow_find((uintptr_t)tensor).tag) // sparse, or the like; not undefined
        STORE(ledger.missed_read, true);
}

void reads_note_export(struct thread *thread, const void *tensor)
{
    reads_note_in_window(thread, WINDOW_SHARE, storage_of(tensor));
    // Whoever gets a new tensor's data may keep it, and read it at any time.
    if (!reads_note_storage(thread, storage_of(tensor)))
        STORE(ledger.missed_read, true);
}

// The tags are numbered differently in each release, so each is asked once for the type of its object.
static bool is_list(const struct value *value)
{
    if (value->tag >= TAGS)
        return false;
    if (!LOAD(torch.tags[value->tag]) && shadow_find((uintptr_t)value->payload).tag) {
        char name[32];
        int memory = peek_open();
        peek(memory, word_at(memory, word_at(memory, value->payload[0] - 8) + 8), name, sizeof name);
        if (memory >= 0)
            SYS(SYS_close, memory);
        STORE(torch.tags[value->tag], memmem(name, sizeof name, "8ListImplE", 10) ? TAG_LIST : TAG_OTHER);
    }
    return LOAD(torch.tags[value->tag]) == TAG_LIST;
}

// NOLINTNEXTLINE(misc-no-recursion): an operator's lists are nested twice at most
static void note_values(struct thread *thread, const struct value *values, size_t count)
{
    for (const struct value *value = values; value < values + count; value++) {
        if (value->tag == TENSOR_TAG) {
            note_input(thread, value->payload);
        } else if (is_list(value)) {
            const struct value *const *items = after_counts(value->payload); // a std::vector
            if (items[0] < items[1] && (items[0]->tag <= TENSOR_TAG || items[0]->tag == value->tag))
                note_values(thread, items[0], items[1] - items[0]);
        }
    }
}

// Where a record has the address of its inputs, which their number follows; or 0. For a record that is named
// by a string, num_inputs() returns that number, so it is asked about one in which each word tells its own
// place. The words' lower halves are zero, which selects the string.
static size_t find_inputs(size_t (*count_inputs)(const void *record))
{
    uint64_t record[RECORD_WORDS];
    for (uint64_t i = 0; i < RECORD_WORDS; i++)
        record[i] = i << 32;
    uint64_t word = count_inputs(record);
    return word && !(uint32_t)word && word >> 32 < RECORD_WORDS ? (word >> 32) - 1 : 0;
}

static void switch_to(bool on);

void **reads_on_operator(void **result, const uintptr_t *record)
{
    struct thread *thread = thread_enter();
    if (thread) {
        if (LOAD(windows_open))
            windows_enter_operator(thread, record, torch.name_of(record));
        note_values(thread, (const struct value *)record[torch.inputs_at], record[torch.inputs_at + 1]);
        if (UNLIKELY(!LOAD(ledger.sees_reads)) && LOAD(torch.handle) && LOAD(piles.want_reads))
            STORE(ledger.sees_reads, true);
        thread_leave(thread);
    } else if (LOAD(*process_ticket) == TICKET_STOPPED) {
        switch_to(false);
    }
    *result = NULL;
    return result;
}

static void on_operator_end(const void *record, void *context)
{
    (void)context;
    struct thread *thread = thread_enter();
    if (thread) {
        windows_leave_operator(thread, record);
        thread_leave(thread);
    }
}

__attribute__((noinline)) static void switch_to(bool on)
{
    uint64_t (*add)(struct callback) = symbol_next("_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    void (*remove)(uint64_t handle) = symbol_next("_ZN2at14removeCallbackEm");
    if (!lock_try(&torch.lock))
        return;
    size_t (*count_inputs)(const void *) = symbol_next("_ZNK2at14RecordFunction10num_inputsEv");
    if (count_inputs && !torch.inputs_at)
        torch.inputs_at = find_inputs(count_inputs);
    torch.name_of = symbol_next("_ZNK2at14RecordFunction4nameEv");
    if (!add || !remove || !torch.inputs_at || !torch.name_of)
        return; // with the lock, so that nobody looks again
    bool nested = self.forwarding;
    self.forwarding = true; // what PyTorch allocates for this is not the program's
    if (on && !torch.handle) {
        // TorchScript's fused kernels are no operators, so its functions' inputs count too.
        STORE(torch.handle, add((struct callback){operator_entry,
                                                  on_operator_end,
                                                  1,
                                                  {[OPERATOR_SCOPE] = true, [SCRIPT_SCOPE] = true},
                                                  .needs_inputs = true}));
    } else if (!on && torch.handle) {
        STORE(ledger.sees_reads, false);
        remove(torch.handle);
        STORE(torch.handle, 0);
    }
    self.forwarding = nested;
    lock_drop(&torch.lock);
}

void reads_update(void)
{
    bool is_wanted = LOAD(piles.want_reads) || LOAD(windows_open);
    if (UNLIKELY(LOAD(ledger.sees_reads)) && !LOAD(piles.want_reads))
        STORE(ledger.sees_reads, false);
    if (UNLIKELY(is_wanted != (LOAD(torch.handle) != 0)) && !LOAD(torch.lock.state))
        switch_to(is_wanted);
}
