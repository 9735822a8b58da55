// A visit: a thread that `leaktrace` starts in a running process, to call leaktrace_visit there. This is the
// contract between the tool, which fills the structure in, and libleaktrace.so.
//
// The structure lies in a page of its own in the visited process, which is unmapped when the visit is over.
#pragma once

#include <stdint.h>

#define VISIT_ENTRY "leaktrace_visit"
#define VISIT_THREAD_NAME "leaktrace"

// A recording lasts for as long as the tool holds flock(LOCK_EX) on this file of the trace directory, whose
// name starts with the pid. So it also ends when the tool is killed.
#define LEASE_SUFFIX ".ltlease"

enum { VISIT_VERSION = 1, VISIT_PATH = 1024 };
enum visit_purpose { VISIT_SNAPSHOT, VISIT_RECORD };
enum visit_state { VISIT_ARRIVING, VISIT_RECORDING };

struct visit {
    // Addresses in the visited process. Without an `entry`, it is looked up in `library`.
    uint64_t page, entry;
    uint64_t errno_location, pthread_create, pthread_self, pthread_detach, dlopen, dlsym, dlerror;

    uint64_t blocked_signals, scratch[3];
    uint64_t start_error; // from pthread_create
    uint64_t failure;     // the address of a message, which stays readable for `linger`
    int64_t linger[2];    // a struct timespec
    char entry_name[16];
    char library[VISIT_PATH];

    uint32_t version, purpose, state, unused;
    char directory[VISIT_PATH];

    // Before the stub loads the library, it registers fork handlers. They count the forks that are under way,
    // and keep them waiting while `loading` is the pid.
    uint64_t register_atfork, before_fork, after_fork;
    int32_t pid, loading, forks, unused_too;
};

// Returns null, or why it failed.
const char *leaktrace_visit(struct visit *visit);
