// libunwind reads the unwind tables, once for each return address, and the result is kept as a simple rule.
// Unwinding with libunwind itself inside malloc would take the loader's lock, a descriptor and kilobytes of
// stack.
#pragma once

#include "preload/stacks/code.h"

// Loads libunwind. It calls the loader, so it must not run inside a hook.
void unwind_rules_load(void);

bool unwind_rules_available(void);

// Fills in `address->rule`.
void unwind_rule_learn(struct address *address, uintptr_t pc);

void unwind_rules_after_fork(void);
