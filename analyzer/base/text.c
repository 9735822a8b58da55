#include "analyzer/base/text.h"

#include "analyzer/base/pool.h"

#include <string.h>

// The length of the character that starts here, or 0 if jansson rejects it.
static size_t character_length(const char *text)
{
    unsigned char first = *text;
    size_t length = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    json_t *probe = length > 1 ? json_stringn(text, strnlen(text, length)) : json_true();
    json_decref(probe);
    return probe ? length : 0;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    struct pool pool = {0};
    char *mended = pool_alloc(&pool, strlen(text) + 1, 3);
    for (char *end = mended; *text;) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    string = json_string(mended);
    pool_release(&pool);
    return string;
}

bool text_is(const char *text, const char *expected)
{
    return !strcmp(text ? text : "", expected ? expected : "");
}

bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text ? text : "", prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = text ? strlen(text) : 0;
    return length >= strlen(suffix) && text_is(text ? text + length - strlen(suffix) : "", suffix);
}

const char *file_name_of(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}
