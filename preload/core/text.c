#include "preload/core/text.h"

#include <string.h>

void text_add(struct text *text, const char *string)
{
    while (*string && text->length + 1 < text->capacity)
        text->start[text->length++] = *string++;
    text->start[text->length] = 0;
}

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[24] = {0};
    char *first = digits + sizeof digits - 1;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    text_add(text, first);
}

uint64_t text_read_number(const char **at, unsigned base)
{
    for (uint64_t number = 0;; ++*at) {
        char c = **at;
        unsigned digit = c >= '0' && c <= '9' ? (unsigned)(c - '0')
                         : c >= 'a'           ? (unsigned)(c - 'a' + 10)
                                              : base;
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}

int64_t text_number_after(const char *string, const char *key)
{
    const char *at = strstr(string, key);
    if (!at)
        return -1;
    at += strlen(key);
    at += strspn(at, " \t");
    return *at >= '0' && *at <= '9' ? (int64_t)text_read_number(&at, 10) : -1;
}

bool text_starts_with(const char *string, const char *prefix)
{
    return !strncmp(string, prefix, strlen(prefix));
}

bool text_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t wanted = strlen(suffix);
    return length >= wanted && !strcmp(string + length - wanted, suffix);
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
