// Python's pickle format, as far as the small reader in PyTorch's memory viewer knows it.
#pragma once

#include <jansson.h>
#include <stdio.h>

// Only objects, arrays, strings and integers; anything else becomes None. It names no class or function, so
// loading it runs no code.
void pickle_write(FILE *out, const json_t *document);
