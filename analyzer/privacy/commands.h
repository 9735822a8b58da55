// Command lines without their values.
#pragma once

#include <jansson.h>

// Leaves in each process's `command` the program, its script or module, option names and numbers. Any other
// value becomes "<hidden N>", with the same N for the same value, so that commands can still be compared.
void commands_hide_values(json_t *processes);
