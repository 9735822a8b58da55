#include "preload/record/variables.h"

#include "preload/blocks/regions.h"
#include "preload/core/clock.h"
#include "preload/core/log.h"
#include "preload/core/memory.h"
#include "preload/core/peek.h"
#include "preload/core/text.h"
#include "preload/python/submodules.h"
#include "preload/record/windows.h"
#include "preload/snapshot/cpython.h"

enum {
    MOST_NODES = 12000,
    MOST_EDGES = 4 * MOST_NODES,
    MOST_VARIABLES = 1000,
    SLOTS = 1 << 15,
    LABELS = 3,       // variables for each node, nearest first
    MOST_WORDS = 512, // that are read of one
    ALLOWANCE = 250 * MILLISECOND,
    TIME_SHARE = 250 // beyond that, one part in so many of the run
};

enum { TYPE_EXCEPTION = 1 << 30, FREE_KEYS_SIZE = 160, THREAD_STATE_WORDS = 48 };

enum kind { OBJECT, MAYBE_OBJECT, WORDS, NATIVE, DATA };

struct node {
    uintptr_t address;
    uint32_t size; // 0 if it is in no side table
    uint32_t first_edge, edge_count;
    uint8_t kind, flags; // the second, enum holding_flag, goes to all that it leads to
    uint8_t label_count;
    uint16_t labels[LABELS];
};

struct variable {
    uint32_t stack, node;
    enum variable_kind kind;
    char name[LONGEST_LABEL];
};

struct search {
    int memory;
    uint32_t node_count, edge_count, variable_count;
    struct type {
        uintptr_t address, flags;
        bool is_opaque, is_recycled, is_parameter, is_deque;
    } types[256];
    uint16_t slots[SLOTS]; // node + 1
    uint16_t edges[MOST_EDGES];
    struct node nodes[MOST_NODES];
    struct variable variables[MOST_VARIABLES];
    struct step {
        uint16_t node, variable;
        uint8_t flags;
    } steps[LABELS * MOST_NODES];
    uintptr_t words[MOST_WORDS];
};

static struct {
    struct lock lock;
    int64_t time_spent;
} searches;

void variables_start(void)
{
    searches = (__typeof__(searches)){0};
}

// Returns its number + 1, or 0 if there is no room.
static uint32_t add_node(struct search *search, uintptr_t address, uint64_t size, enum kind kind)
{
    size_t slot = hash_mix(0, address) % SLOTS;
    while (search->slots[slot] && search->nodes[search->slots[slot] - 1].address != address)
        slot = (slot + 1) % SLOTS;
    if (!search->slots[slot] && search->node_count < MOST_NODES) {
        size = size < sizeof search->words ? size : sizeof search->words;
        search->nodes[search->node_count] = (struct node){address, (uint32_t)size, .kind = kind};
        search->slots[slot] = ++search->node_count;
    }
    return search->slots[slot];
}

// A Python object may follow a header of the collector's, and another of its dict's. Lists, tuples and dicts
// are recycled, so they may be in memory that an import made, which is in no side table.
static uint32_t add_pointer(struct search *search, uintptr_t word, bool from_python)
{
    if (word < MIB || word % 8 || word >> ARCH_ADDRESS_BITS)
        return 0;
    for (uintptr_t before = 0; before <= MOST_BEFORE_OBJECT; before += PRE_HEADER) {
        struct block block = shadow_find(word - before);
        if (block.size <= before || (before && tag_kind(block.tag) != BLOCK_PYTHON))
            continue;
        if (tag_is_old(block.tag) || tag_kind(block.tag) == BLOCK_DATA)
            return 0;
        bool is_python = tag_kind(block.tag) == BLOCK_PYTHON;
        uint32_t node = add_node(search, word, block.size - before, is_python ? OBJECT : NATIVE);
        if (node && !is_python && site_is_of_nodes(tag_site(block.tag)))
            search->nodes[node - 1].flags = HOLDING_BY_GRAPH;
        return node;
    }
    return from_python && word % 16 == 0 ? add_node(search, word, 0, MAYBE_OBJECT) : 0;
}

static void add_edge(struct search *search, uint32_t node)
{
    if (node && search->edge_count < MOST_EDGES)
        search->edges[search->edge_count++] = (uint16_t)(node - 1);
}

// Code leads to everything through its globals, and so says nothing of who holds what.
static const struct type *type_at(struct search *search, uintptr_t address)
{
    struct type *type = &search->types[hash_mix(0, address) % COUNT_OF(search->types)];
    if (type->address == address)
        return type;
    struct py_type copy;
    char name[32];
    peek(search->memory, (uintptr_t)py_as_type(address), &copy, offsetof(struct py_type, doc));
    peek(search->memory, (uintptr_t)copy.name, name, sizeof name);
    name[sizeof name - 1] = 0;
    *type = (struct type){address, *name ? copy.flags : 0,
                          .is_recycled = !strcmp(name, "list") || !strcmp(name, "tuple") ||
                                         !strcmp(name, "dict") || !strcmp(name, "MemoryError"),
                          .is_parameter = text_ends_with(name, "Parameter"),
                          .is_deque = !strcmp(name, "collections.deque")};
    type->is_opaque = type->flags & (TYPE_INT | TYPE_BYTES | TYPE_STR | TYPE_TYPE) ||
                      !strcmp(name, "function") || !strcmp(name, "module") || !strcmp(name, "code") ||
                      !strcmp(name, "method") || text_starts_with(name, "weakref");
    return type;
}

static void follow_words(struct search *search, size_t first, size_t end, bool from_python)
{
    for (size_t i = first; i < end && i < MOST_WORDS; i++)
        add_edge(search, add_pointer(search, search->words[i], from_python));
}

// Its items are in a chain of blocks, each between two links. The slots that it has popped are stale.
static void follow_deque(struct search *search, const uintptr_t *words)
{
    enum {
        LENGTH = 2,
        FIRST_BLOCK = 3,
        FIRST_SLOT = 5,
        SLOTS_IN_BLOCK = DEQUE_BLOCK / 8 - 2,
        MOST_BLOCKS = 64
    };
    uintptr_t block = words[FIRST_BLOCK];
    size_t left = words[LENGTH], slot = words[FIRST_SLOT];
    for (int i = 0; i < MOST_BLOCKS && block && left && slot < SLOTS_IN_BLOCK; i++, slot = 0) {
        size_t count = left < SLOTS_IN_BLOCK - slot ? left : SLOTS_IN_BLOCK - slot;
        add_edge(search, add_node(search, block + 8 * (1 + slot), 8 * count, WORDS));
        left -= count;
        block = word_at(search->memory, block + DEQUE_BLOCK - 8);
    }
}

// What lies past a list's length is stale. Words are numbered as with the GIL, whose objects have a shorter
// header and as much more before it.
static void follow_object(struct search *search, struct node *node)
{
    enum { MOST_RECYCLED_WORDS = 24, EXCEPTION_WORDS = 8, MANAGED_WORDS = 4 };
    uintptr_t *words = search->words + MANAGED_WORDS;
    size_t count = node->size > python.shift ? (node->size - python.shift) / 8 : MOST_RECYCLED_WORDS;
    count = count < MOST_WORDS - MANAGED_WORDS ? count : MOST_WORDS - MANAGED_WORDS;
    uintptr_t start = node->address + python.shift - 8 * MANAGED_WORDS;
    peek(search->memory, start, search->words, 8 * (MANAGED_WORDS + count));
    const struct type *type = type_at(search, words[1]);
    if (type->is_opaque ||
        (!node->size && (!type->is_recycled || !py_raw_count((uintptr_t)words - python.shift))))
        return;
    node->flags = type->is_parameter             ? HOLDING_AS_PARAMETER
                  : type->flags & TYPE_EXCEPTION ? HOLDING_BY_EXCEPTION
                                                 : 0;
    if (type->is_deque) {
        follow_deque(search, words);
        return;
    }
    if (type->flags & TYPE_LIST) {
        add_edge(search, words[2] ? add_node(search, words[LIST_ITEMS / 8], 8 * words[2], WORDS) : 0);
    } else if (type->flags & TYPE_DICT) {
        struct block keys = shadow_find(words[DICT_KEYS / 8]);
        if (words[2] && !tag_is_old(keys.tag))
            add_edge(search,
                     add_node(search, words[DICT_KEYS / 8], keys.tag ? keys.size : FREE_KEYS_SIZE, WORDS));
    } else if (type->flags & TYPE_TUPLE) {
        size_t end = (python.layout->tuple_items - python.shift) / 8 + words[2];
        count = end < count ? end : count;
    }
    if (type->is_recycled && !(type->flags & TYPE_TUPLE))
        count = type->flags & TYPE_DICT        ? DICT_VALUES / 8 + 1
                : type->flags & TYPE_EXCEPTION ? EXCEPTION_WORDS
                                               : 0;
    // An instance's attributes are in a dict, or in an array that is pointed to just past its start.
    size_t first = type->flags & TYPE_DICT ? DICT_VALUES / 8 : 2;
    bool has_header = node->size && shadow_find(start).size > node->address - start;
    const uintptr_t places[] = {has_header ? search->words[0] : 0, has_header ? search->words[1] : 0,
                                type->flags & TYPE_DICT ? words[DICT_VALUES / 8] : 0};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        uintptr_t values = (places[i] + 1) & ~(uintptr_t)7;
        struct block block = {0};
        size_t before = 8;
        for (; values && before <= 40 && (block = shadow_find(values - before)).size <= before; before += 8)
            ;
        bool is_dict = before == GC_LINKS && !(places[i] & 1) && i == 1;
        add_edge(search, block.size > before && !is_dict
                             ? add_node(search, values, block.size - before, WORDS)
                             : add_pointer(search, i == 1 ? values : 0, true));
    }
    follow_words(search, MANAGED_WORDS + first, MANAGED_WORDS + count, true);
}

// A StorageImpl has its data's address after its table and its counts.
static void follow_native(struct search *search, const struct node *node)
{
    peek(search->memory, node->address, search->words, node->size);
    for (size_t i = 2; node->kind == NATIVE && i < 4 && i < node->size / 8; i++) {
        if (search->words[i] > MIB && data_at(search->words[i]).size >= WINDOW_BLOCK) {
            add_edge(search, add_node(search, search->words[i], 0, DATA));
            return;
        }
    }
    follow_words(search, 0, node->size / 8, node->kind == WORDS);
}

static void add_variable(struct search *search, const struct stack *stack, enum variable_kind kind,
                         const char *prefix, const char *name, uintptr_t value)
{
    uint32_t node = search->variable_count < MOST_VARIABLES ? add_pointer(search, value, true) : 0;
    // A function that was only handed the same object is not who keeps it.
    for (uint32_t i = 0; node && kind != VARIABLE_GLOBAL && i < search->variable_count; i++)
        if (search->variables[i].node == node - 1 && search->variables[i].stack != stack->id)
            return;
    if (!node)
        return;
    struct variable *variable = &search->variables[search->variable_count++];
    *variable = (struct variable){stack->id, node - 1, .kind = kind};
    struct text text = TEXT_IN(variable->name);
    text_add(&text, prefix);
    text_add(&text, name);
}

static bool is_plumbing(const char *name)
{
    return text_starts_with(name, "__") || !strcmp(name, "_modules") || !strcmp(name, "_parameters") ||
           !strcmp(name, "_buffers") || (*name == '_' && strstr(name, "_hooks"));
}

static void add_items(struct search *search, struct submodules items, const struct stack *stack,
                      enum variable_kind kind)
{
    char name[LONGEST_LABEL];
    for (uintptr_t value = 0; items.next < MOST_VARIABLES && (value = submodules_next(&items, name));)
        if (*name && !is_plumbing(name))
            add_variable(search, stack, kind, kind == VARIABLE_GLOBAL ? "" : "self.", name, value);
}

static void add_locals(struct search *search, struct python_walker *walker, int level)
{
    const py_object *code = walker->levels[level].code;
    const struct stack *stack = python_stack(walker, level);
    for (size_t i = 0, count = py_local_count(code); i < count; i++) {
        char name[LONGEST_LABEL];
        uintptr_t value = python_local(walker, level, (int)i);
        python_string((const py_object *)py_local_name(code, i), name, sizeof name);
        bool is_self = !strcmp(name, "self");
        if (is_self && walker->levels[level].function->platform)
            continue;
        if (value && is_self)
            add_items(search, submodules_attributes(search->memory, value), stack, VARIABLE_ATTRIBUTE);
        if (value && *name != '.') // a comprehension's iterator
            add_variable(search, stack, VARIABLE_LOCAL, "", name, value);
    }
}

// The exception that is being handled is somewhere in the thread's state, and in no variable.
static void add_exception(struct search *search, const struct stack *stack)
{
    peek(search->memory, (uintptr_t)python.thread_state(), search->words, 8 * THREAD_STATE_WORDS);
    for (size_t i = 0; i < THREAD_STATE_WORDS; i++) {
        uintptr_t word = search->words[i];
        const struct type *type = type_at(search, word_at(search->memory, word + python.shift + PY_TYPE));
        if (word > MIB && type->flags & TYPE_EXCEPTION)
            add_variable(search, stack, VARIABLE_EXCEPTION, "", "", word);
    }
}

// Running frames and their globals are dead ends, or an exception's traceback would lead to all that they
// hold.
static void add_variables(struct search *search, struct python_walker *walker)
{
    for (int level = 0; level < walker->depth; level++) {
        const struct function *function = walker->levels[level].function;
        const py_frame *frame = python_frame(walker, level);
        if (!frame || !function)
            continue;
        uintptr_t globals = FIELD(uintptr_t, frame, python.layout->frame_globals);
        uint32_t known = search->node_count;
        if (add_node(search, globals, 0, WORDS) > known && function->user)
            add_items(search, submodules_items(search->memory, globals), python_stack(walker, level),
                      VARIABLE_GLOBAL);
        add_node(search, (uintptr_t)frame, 0, WORDS);
        if (!function->platform || function->calls_module) // which keeps the module's arguments
            add_locals(search, walker, level);
    }
    add_exception(search, python_stack(walker, walker->depth - 1));
}

static bool add_label(struct node *node, uint16_t variable)
{
    for (int i = 0; i < node->label_count; i++)
        if (node->labels[i] == variable)
            return false;
    if (node->label_count == LABELS)
        return false;
    node->labels[node->label_count++] = variable;
    return true;
}

// Spreads each variable over what it leads to, breadth first. Needs the log's lock.
static void log_holdings(struct search *search)
{
    size_t count = 0;
    for (uint32_t i = 0; i < search->variable_count; i++)
        if (add_label(&search->nodes[search->variables[i].node], (uint16_t)i))
            search->steps[count++] = (struct step){(uint16_t)search->variables[i].node, (uint16_t)i, 0};
    for (const struct step *step = search->steps; step < search->steps + count; step++) {
        const struct node *node = &search->nodes[step->node];
        const struct variable *variable = &search->variables[step->variable];
        if (node->kind == DATA) {
            uint32_t name = window_log_text(variable->name);
            WINDOW_LOG(WINDOW_HOLDING, node->address, name, variable->stack, variable->kind, step->flags);
        }
        for (uint32_t i = 0; i < node->edge_count; i++) {
            uint16_t to = search->edges[node->first_edge + i];
            if (add_label(&search->nodes[to], step->variable))
                search->steps[count++] = (struct step){to, step->variable, step->flags | node->flags};
        }
    }
}

static void search_and_log(struct search *search, struct python_walker *walker)
{
    add_variables(search, walker);
    for (struct node *node = search->nodes; node < search->nodes + search->node_count; node++) {
        node->first_edge = search->edge_count;
        if (node->kind == OBJECT || node->kind == MAYBE_OBJECT)
            follow_object(search, node);
        else if (node->size)
            follow_native(search, node);
        node->edge_count = search->edge_count - node->first_edge;
    }
    lock_take(&log_lock);
    if (windows_open) {
        log_holdings(search);
        window_log_flush();
    }
    lock_drop(&log_lock);
}

void variables_log(struct thread *thread)
{
    if (!python.layout || !lock_try(&searches.lock))
        return;
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool is_affordable = searches.time_spent < ALLOWANCE + (clock_now() - log_start_time()) / TIME_SHARE;
    struct search *search = is_affordable && python_walk(&thread->python) ? memory_map(sizeof *search) : NULL;
    if (search && (search->memory = peek_open()) >= 0) {
        search_and_log(search, &thread->python);
        SYS(SYS_close, search->memory);
    }
    if (search)
        memory_unmap(search, sizeof *search);
    searches.time_spent += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    lock_drop(&searches.lock);
}
