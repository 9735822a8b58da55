#include "analyzer/privacy/names.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 16, SHORTEST_INNER_WORD = 3, MOST_DIGITS = 2 };

static const char LOWER[] = "abcdefghijklmnopqrstuvwxyz", UPPER[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

const char *const COMPUTING_WORDS[] = {"setattr",    "getattr",         "__setattr__", "__dict__",
                                       "vars",       "globals",         "Namespace",   "SimpleNamespace",
                                       "add_module", "register_module", NULL};

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c > 127;
}

const char *name_find(const char *text, const char *name)
{
    for (const char *at = text; *name && (at = strstr(at, name)); at++)
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(name)]))
            return at;
    return NULL;
}

// The end of "size", "SIZE" or "maxSize".
static const char *skip_words(const char *start)
{
    size_t capitals = strspn(start, UPPER);
    size_t length = capitals > 1 ? capitals : capitals + strspn(start + capitals, LOWER);
    const char *at = start;
    for (size_t shortest = 1; length >= shortest && length <= LONGEST_WORD; shortest = SHORTEST_INNER_WORD) {
        at += length;
        length = isupper((unsigned char)*at) ? 1 + strspn(at + 1, LOWER) : 0;
    }
    return at;
}

bool name_is_plain(const char *name)
{
    for (const char *at = name; *(at += strspn(at, "_"));) {
        at = skip_words(at);
        size_t digits = strspn(at, "0123456789");
        at += digits;
        if (digits > MOST_DIGITS || (*at && *at != '_'))
            return false;
    }
    return true;
}
