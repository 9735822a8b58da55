// Names for native addresses, from the files on this machine. Each file is opened only when first asked
// about.
#pragma once

#include "analyzer/base/map.h"
#include "analyzer/trace/process.h"

#include <pthread.h>

// Any member may be null or 0.
struct place {
    const char *file, *function;
    int line;
    uint32_t stack; // a frame of the same call, or 0
};

// Threads may share one.
struct symbols {
    pthread_mutex_t lock;
    struct pool pool;
    struct map by_module, by_address;
    LIST(struct binary *) binaries;
    LIST(struct native_place) places;
};

enum { MOST_INLINED_CALLERS = 3 };

struct native_place {
    struct place innermost;
    struct place user; // the innermost of the functions inlined there that is the user's
    struct place callers[MOST_INLINED_CALLERS]; // the lines at which that was inlined, innermost first
    bool has_user;
    bool missing; // the file is not here, or is another build
};

struct symbols symbols_open(void);

// For a return address. A module with no build id matches any file at its path.
struct native_place symbols_at_call(struct symbols *symbols, const struct module *module, uint64_t offset);

// The global variable at that offset, or null.
const char *symbols_variable(struct symbols *symbols, const struct module *module, uint64_t offset);

// The local variable of the function at that return address that lies `below_cfa` bytes down its frame, or
// null.
const char *symbols_local(struct symbols *symbols, const struct module *module, uint64_t offset,
                          uint64_t below_cfa);

// A C++ type's mangled name, made readable.
const char *symbols_type_name(struct pool *pool, const char *mangled);

void symbols_close(struct symbols *symbols);
