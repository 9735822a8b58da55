// The stretches of a run that were recorded event by event, for tensor data of WINDOW_BLOCK bytes or more.
//
// All windows lie on one line of time, which is an index in `events`. What happened between two windows takes
// no time: it shows as blocks that are born or die at the later one's first event. A block is alive at t if
// born <= t < died. Entry 0 of `blocks`, `operators` and `shapes` is a blank.
#pragma once

#include "analyzer/trace/process.h"

#define STILL_ALIVE UINT32_MAX

enum { WINDOW_DIMENSIONS = 5 };

struct shape {
    uint32_t dtype; // c10::ScalarType + 1
    uint32_t dimensions;
    uint64_t sizes[WINDOW_DIMENSIONS], elements;
};

struct window_block {
    uint64_t address;
    int64_t bytes;
    int device;
    uint32_t site, sample; // the site has its stack and its layer
    uint32_t born, died;
    uint32_t maker; // an operator; 0 if it was born between windows
    uint32_t shape; // of the largest tensor that an operator was given of it
    uint32_t owner; // in a compiled model, the layer whose parameter it is
    bool death_seen;
};

// An outermost operator, or some work outside any.
struct window_operator {
    const char *name; // "aten::addmm"; null outside any
    uint32_t stack, layer;
    uint32_t first;   // its events reach to the next operator's first
    bool begins_call; // of an outermost nn.Module
    const char *node; // in a backward pass, the node's name; otherwise null
    uint32_t forward; // the operator that made that node, or 0
};

// Of any kind but WINDOW_CLOSE, WINDOW_TEXT, WINDOW_SHAPE, WINDOW_ALIVE and WINDOW_HOLDING.
struct event {
    enum window_event kind;
    uint32_t op;    // the latest; for WINDOW_NODE_RUN, the one that made the node
    uint32_t block; // for WINDOW_REST, the device + 1
    uint32_t shape; // of a read
    int64_t amount; // a read's offset in elements; the bytes of WINDOW_REST
};

// A variable that led to a block.
struct window_holding {
    uint32_t block, time;
    const char *name; // it may be data, and so a secret, unless it is a local variable's
    uint32_t stack;
    enum variable_kind kind;
    unsigned flags; // enum holding_flag
};

struct window {
    uint32_t first, end; // the first event is WINDOW_OPEN
    double seconds;
    uint32_t sample;
    bool is_closed, is_cut_short; // one that is not closed lasted as long as the process
};

struct windows {
    LIST(struct window) all;
    LIST(struct event) events;
    LIST(struct window_block) blocks;
    LIST(struct window_operator) operators;
    LIST(struct shape) shapes;
    LIST(struct window_holding) holdings;
};

// Empty for a trace that has none. Damage ends them.
struct windows windows_read(struct pool *pool, const struct process *process);

static inline bool block_is_alive(const struct window_block *block, uint32_t time)
{
    return block->born <= time && time < block->died;
}

// The window that a time lies in.
const struct window *windows_at(const struct windows *windows, uint32_t time);
