// Gathers the events of windows into records. All of it needs the log's lock.
#pragma once

#include "preload/core/encode.h"

enum { MOST_SHAPE_DIMENSIONS = 5 };

struct shape {
    uint64_t dtype, dimensions; // c10::ScalarType + 1, or 0 if the shape is not known
    uint64_t sizes[MOST_SHAPE_DIMENSIONS];
};

void window_log_start(void);

void window_log_numbers(enum window_event event, const uint64_t *numbers, size_t count);
#define WINDOW_LOG(event, ...)                                                                               \
    window_log_numbers(event, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

// These give a number, and log its definition the first time. It is 0 for nothing.
uint32_t window_log_text(const char *text);
uint32_t window_log_shape(const struct shape *shape);

// After this, a kill loses none of the events so far.
void window_log_flush(void);

// Whether windows have taken their share of the trace. Nothing more is then logged.
bool window_log_is_full(void);
