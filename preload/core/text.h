// Builds and reads short strings without stdio, which may allocate or lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Always terminated; what does not fit is cut off.
struct text {
    char *start;
    size_t length, capacity;
};
#define TEXT_IN(buffer) ((buffer)[0] = 0, (struct text){(buffer), 0, sizeof(buffer)})

void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number, unsigned base);

// Reads digits and moves `*at` past them.
uint64_t text_read_number(const char **at, unsigned base);

// The decimal number after `key` and any spaces, or -1.
int64_t text_number_after(const char *string, const char *key);

// Calls nothing. A sanitizer replaces strcmp, and calls our dlsym before its replacement works.
static inline bool text_equals(const char *first, const char *second)
{
    for (; *first && *first == *second; first++)
        second++;
    return *first == *second;
}

bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);
const char *text_file_name(const char *path);
