// Builds a snapshot of made-up objects, laid out as CPython's and PyTorch's are.
#pragma once

#include "tests/unit/support/log.h"

struct heap_object {
    enum object_class class;
    unsigned flags; // those for a label, a length and a shape are set from the fields
    const char *type, *label;
    uint32_t site, birth;
    uint64_t size, length, most;
    uint64_t elements; // of a float32 tensor with one dimension
    bool unexplained;
    uint32_t count; // of a summary; otherwise 0
};

struct heap_edge {
    uint32_t from, to;
    enum link link;
    const char *name;
};

struct mock_heap {
    struct log *log;
    LIST(struct heap_object) objects;
    LIST(struct heap_edge) edges;
};

// It is born now, and its site's total in the log rises by its size.
uint32_t heap_add(struct mock_heap *heap, struct heap_object object);
void heap_link(struct mock_heap *heap, uint32_t from, uint32_t to, enum link link, const char *name);
void heap_point(struct mock_heap *heap, uint32_t from, uint32_t to);

// The site's objects lose their bytes, in the log too.
void heap_free_site(struct mock_heap *heap, uint32_t site);

// The globals of __main__, which are a root.
uint32_t heap_globals(struct mock_heap *heap);
uint32_t heap_python(struct mock_heap *heap, const char *type, uint32_t site);

struct container {
    uint32_t object, store;
};

struct container heap_container(struct mock_heap *heap, const char *type);

// As if the container's store had been allocated anew at `site`.
void heap_append(struct mock_heap *heap, struct container container, uint32_t item, uint32_t site);

struct tensor {
    uint32_t python, impl, meta, storage, data;
};

struct tensor heap_tensor(struct mock_heap *heap, uint32_t site, uint64_t bytes);
uint32_t heap_node(struct mock_heap *heap, const char *name, uint32_t site);

// Attaches a Python hook to a node, and returns the hook's function.
uint32_t heap_hook(struct mock_heap *heap, uint32_t node, uint32_t site);

// Gives a custom Function's node its Python object, and returns that.
uint32_t heap_ctx(struct mock_heap *heap, uint32_t node);

struct bytes heap_file(const struct mock_heap *heap);
