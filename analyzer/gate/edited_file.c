#include "analyzer/gate/edited_file.h"

#include <errno.h>
#include <iconv.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE = 256 << 20, CHUNK = 64 << 10 };

struct bytes {
    char *data; // with a zero after the last
    size_t size;
};

// Returns 0 or an errno. Pipes have no size to ask for, so this reads to the end.
static int read_all(const char *path, struct bytes *bytes)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return errno;
    FILE *copy = open_memstream(&bytes->data, &bytes->size);
    int failure = copy ? 0 : ENOMEM;
    char chunk[CHUNK];
    for (size_t total = 0; !failure && !feof(in);) {
        size_t got = fread(chunk, 1, sizeof chunk, in);
        total += got;
        if (ferror(in))
            failure = errno;
        else if (total > LARGEST_FILE)
            failure = EFBIG;
        else if (fwrite(chunk, 1, got, copy) != got)
            failure = ENOMEM;
    }
    if (copy)
        fclose(copy);
    fclose(in);
    return failure;
}

// Null for UTF-8. Windows PowerShell's `>` writes UTF-16, and older editors write the local code page.
static const char *encoding_of(const struct bytes *bytes)
{
    if (strncmp(bytes->data, "\xff\xfe", 2) == 0 || strncmp(bytes->data, "\xfe\xff", 2) == 0)
        return "UTF-16";
    json_t *valid = json_stringn(bytes->data, bytes->size);
    bool is_utf8 = valid != NULL;
    json_decref(valid);
    return is_utf8 ? NULL : "WINDOWS-1252";
}

static bool convert(struct bytes *bytes, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return false;
    size_t left = bytes->size, room = 3 * bytes->size;
    char *text = malloc(room + 1), *from = bytes->data, *to = text;
    bool converted = text && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (!converted) {
        free(text);
        return false;
    }
    *to = '\0';
    free(bytes->data);
    *bytes = (struct bytes){text, (size_t)(to - text)};
    return true;
}

// Drops byte-order marks at the start of a line (joined files have several), and unifies line ends.
static void normalise(char *text)
{
    static const char MARK[] = "\ufeff";
    char *to = text;
    for (const char *from = text; *from;) {
        if ((to == text || to[-1] == '\n') && strncmp(from, MARK, strlen(MARK)) == 0) {
            from += strlen(MARK);
        } else if (*from == '\r') {
            *to++ = '\n';
            from += from[1] == '\n' ? 2 : 1;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

char *edited_file_read(const char *path, struct phrase *error)
{
    struct bytes bytes = {0};
    int failure = read_all(path, &bytes);
    if (failure || !bytes.data) {
        *error = phrase("cannot read %s: %s", path, strerror(failure));
        free(bytes.data);
        return NULL;
    }
    const char *encoding = encoding_of(&bytes);
    if ((encoding && !convert(&bytes, encoding)) || strlen(bytes.data) != bytes.size) {
        *error = phrase("%s is not a text file that can be read: save it as UTF-8", path);
        free(bytes.data);
        return NULL;
    }
    normalise(bytes.data);
    return bytes.data;
}
