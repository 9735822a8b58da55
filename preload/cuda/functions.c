#include "preload/cuda/functions.h"

#include <string.h>

#define ROW(symbol, name, since, callback_id, action) {#symbol, #name, since, callback_id, ACTION_##action},
const struct cuda_function watched_functions[FUNCTION_COUNT] = {WATCHED_FUNCTIONS(ROW)};

const struct cuda_function *function_by_symbol(const char *symbol)
{
    for (int i = 0; i < FUNCTION_COUNT; i++)
        if (strcmp(watched_functions[i].symbol, symbol) == 0)
            return &watched_functions[i];
    return NULL;
}

const struct cuda_function *function_by_name(const char *name, int cuda_version)
{
    for (int i = FUNCTION_COUNT - 1; i >= 0; i--)
        if (watched_functions[i].since <= cuda_version && strcmp(watched_functions[i].name, name) == 0)
            return &watched_functions[i];
    return NULL;
}

const struct cuda_function *function_by_callback(uint32_t id)
{
    for (int i = 0; id && i < FUNCTION_COUNT; i++)
        if (watched_functions[i].callback_id == id)
            return &watched_functions[i];
    return NULL;
}
