// A snapshot as it was written: raw objects, and edges sorted by their source.
#pragma once

#include "analyzer/trace/process.h"

enum { MOST_DIMENSIONS = 16 };

// What only some objects have.
struct detail {
    const char *label, *file;
    enum frame_kind frame_kind;
    bool user;
    uint64_t place, length, most;
    uint64_t address; // of a container whose length is followed; or 0
    uint64_t dtype, viewed;
    size_t dimensions, first_size; // in the snapshot's `sizes`
};

struct object {
    uint64_t size;  // of all that it stands for
    uint32_t count; // 1, unless it is a summary of many alike objects
    uint32_t type, site, birth;
    uint32_t detail; // 0 is a blank one
    uint16_t flags;
    uint8_t class, unexplained;
};

// A summary is described by one of its members, and they are of much the same size.
static inline uint64_t object_size_of_one(const struct object *object)
{
    return object->count > 1 ? object->size / object->count : object->size;
}

struct raw_edge {
    uint32_t from, to, name;
    uint8_t link;
};

struct snapshot {
    LIST(const char *) strings; // 0 is null
    LIST(struct object) objects;
    LIST(struct detail) details;
    LIST(uint64_t) sizes;
    LIST(struct raw_edge) edges;
};

// False if it is damaged. `site_count` is that of its process.
bool snapshot_parse(struct snapshot *snapshot, struct pool *pool, struct bytes file, size_t site_count);
bool snapshot_load(struct snapshot *snapshot, struct pool *pool, const char *path, size_t site_count);

// Checks only that the file is whole.
bool snapshot_is_intact(const char *path);
