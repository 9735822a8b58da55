// Starts a thread in a running process, within the system's rules for ptrace, to make a visit.
//
// One thread of the program is stopped at a safe point, and is lent for one call of pthread_create. No other
// is touched. It finds its own way back, so it does not matter when the tool ends.
#pragma once

#include "analyzer/live/target.h"
#include "schemas/visit.h"

struct visitor {
    int pid;
    int memory; // open on the process's; -1 if the visit could not be started
    uint64_t page;
};

// `library` is loaded unless the process has it already. Leaves one line in `error` if it fails.
struct visitor inject_visitor(int pid, enum visit_purpose purpose, const char *library, const char *directory,
                              char *error);

enum visitor_news { VISITOR_ABSENT, VISITOR_ARRIVING, VISITOR_RECORDING, VISITOR_FAILED, VISITOR_LOST };

// It is absent before it has begun, and once it is over. It is lost with its process, or by an exec;
// `error` then gets one line. If it has failed, `error` gets a clause about the process.
enum visitor_news visitor_news(const struct visitor *visitor, char *error);
void visitor_forget(struct visitor *visitor);
