// What a person needs to recognise an object or a reference. This may change the copy's Python objects, so it
// comes after all counting. No tensor's contents are read, and of strings only names and keys.
#pragma once

#include "preload/snapshot/addresses.h"

enum { MOST_DIMENSIONS = 16 };

struct description {
    unsigned flags; // enum object_flag: which of the rest is set
    uint32_t label;
    enum frame_kind frame_kind;
    uint32_t file;
    uint64_t place;
    bool user;
    uint64_t length, most;
    uint32_t length_at; // in a container whose length may change; or 0
    uint64_t dtype, viewed, dimensions, sizes[MOST_DIMENSIONS];
};

// Call once the objects to be written have their numbers.
void describe_names_start(const object_id *written, uint32_t count);

void describe(object_id id, struct description *description);

// Works out the names of all the references from `holder`; describe_edge then gives each its own.
void describe_edges_from(object_id holder);
struct wording {
    enum link link;
    uint32_t name;
};
struct wording describe_edge(const struct edge *edge);

void describe_tensor_start(void);
void describe_tensor(object_id tensor, struct description *description);
uint64_t describe_tensor_elements(object_id tensor);
void describe_array(uintptr_t array, struct description *description);

// A Python str, in the file's strings.
uint32_t describe_string(uintptr_t string);

// The variable that a cell stands for, or 0.
uint32_t describe_cell(object_id cell);
