// libunwind reads the unwind tables, once for each return address, and the result is kept as a simple rule.
// Unwinding with libunwind itself inside malloc would take the loader's lock, a descriptor and kilobytes of
// stack.
#pragma once

#include "preload/stacks/code.h"

// For a function whose table cannot be read, as before libunwind 1.7 if it signs its return address. The CFA
// that this gives is too low, so the frames beyond must be followed in the same way.
static const struct unwind_rule FRAME_RECORD = {RULE_FRAME_RECORD, 16, -8, -16};

// Loads libunwind. It calls the loader, so it must not run inside a hook.
void unwind_rules_load(void);

bool unwind_rules_available(void);

// Fills in `address->rule`.
void unwind_rule_learn(struct address *address, uintptr_t pc);

void unwind_rules_after_fork(void);
