// The objects and edges that the walk has found, and look-up by address.
#pragma once

#include "preload/blocks/shadow.h"
#include "preload/snapshot/array.h"

typedef uint32_t object_id; // 0 is none

enum mark {
    MARK_YOUNG = 1, // allocated since start-up, outside imports; always written
    MARK_ROOT = 2,
    MARK_COUNTED = 4,
    MARK_SHARED = 8,     // counted by a shared_ptr's control block, so only pointers to that block own it
    MARK_CONTROL = 16,   // a control block, for `other`
    MARK_TORCH = 32,     // an autograd object, a vector in one, or its Python wrapper
    MARK_OPAQUE = 64,    // not to be scanned
    MARK_REACHED = 128,  // by Python references alone, from a frame or a module
    MARK_DETAILED = 256, // old, but all its edges are kept
    MARK_TRACKED = 512,  // by Python's collector
    MARK_ALIVE = 1024,   // as the collector sees it
    MARK_CLAIMED = 2048, // has an owner that rules out less likely ones
    MARK_KEPT = 4096
};

struct object {
    uintptr_t address; // of its block; 0 for one that has none
    uintptr_t self;    // where the object itself starts
    uint64_t size, tag;
    const char *type; // mangled, for C++
    // Without a count, `references` is a running frame's depth, or the owner of a vector's items.
    uint32_t references, seen;
    object_id
        other; // a control block's object; a C++ object's Python twin; where an old Python one was first met
    uint32_t scratch; // a vector's used length + 1 while scanning; then each stage's own
    uint16_t marks;
    uint8_t class; // enum object_class
};

// How far a pointer can be trusted. If an object has more pointers than references, the least trusted are
// dropped.
enum rank { RANK_CERTAIN, RANK_OWNER, RANK_TYPED, RANK_UNTYPED, RANK_OLD, RANK_STACK, RANK_DROPPED };

struct edge {
    object_id from, to;
    uint32_t name;
    uint8_t link, rank;
};

struct graph {
    ARRAY(struct object) objects;
    ARRAY(struct edge) edges;

    object_id blocks_end; // objects before this are blocks, in two sorted runs
    uint8_t *filter;
};
extern struct graph graph;

#define OBJECT(id) (&graph.objects.items[id])

// Loads the live blocks.
void graph_start(void);

object_id graph_add(struct object object);

// The caller counts a certain edge in `seen`; edges_check counts the others.
void graph_link(object_id from, object_id to, enum link link, enum rank rank, uint32_t name);

// The young block that holds `address`.
object_id graph_block_at(uintptr_t address);

// Objects that are found by their exact address: Python's, and device memory.
object_id graph_exactly(uintptr_t address);
void graph_register(object_id id); // by its `self`

// A look-up misses the cache twice: at the address's slot, and then at the object that the slot names.
void graph_prefetch_slot(uintptr_t address);
void graph_prefetch_object(uintptr_t address);

enum { FILTER_SHIFT = 5, FILTER_BITS = 1 << 26 };
void graph_filter_add(uintptr_t start, uint64_t size);

// False for nearly every word that does not point at the first few pages of something young.
ALWAYS_INLINE bool graph_may_be_young(uintptr_t word)
{
    // No branch, since pointers and numbers come in no order that could be predicted.
    uintptr_t is_address = word - 0x10000 < (uintptr_t)1 << 47;
    uintptr_t bit = (word >> FILTER_SHIFT) % FILTER_BITS & -is_address;
    return graph.filter[bit / 8] >> bit % 8 & is_address;
}

static inline bool class_is_python_object(enum object_class class)
{
    return class == CLASS_PYTHON || class == CLASS_GLOBALS;
}
