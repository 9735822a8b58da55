#include "preload/cuda/functions.h"

#include "preload/core/text.h"

#define ROW(symbol, name, since, callback_id, action) {#symbol, #name, since, callback_id, ACTION_##action},
const struct cuda_function watched_functions[FUNCTION_COUNT] = {WATCHED_FUNCTIONS(ROW)};

const struct cuda_function *function_by_symbol(const char *symbol)
{
    if (symbol[0] != 'c' || symbol[1] != 'u')
        return NULL;
    for (int i = 0; i < FUNCTION_COUNT; i++)
        if (text_equals(watched_functions[i].symbol, symbol))
            return &watched_functions[i];
    return NULL;
}

const struct cuda_function *function_by_name(const char *name, int cuda_version)
{
    for (int i = FUNCTION_COUNT - 1; i >= 0; i--)
        if (watched_functions[i].since <= cuda_version && text_equals(watched_functions[i].name, name))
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
