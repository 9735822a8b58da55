#include "analyzer/report/safe_text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE_SIZE = 8 };

// Returns the character's length in bytes, or 0 if it is not valid UTF-8.
static int decode(const unsigned char *text, uint32_t *code)
{
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code >= 0xf8)
        return 0;
    int length = 2 + (*code >= 0xe0) + (*code >= 0xf0);
    *code &= 0xffU >> (length + 1);
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < SMALLEST[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_unprintable(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders_or_breaks_line = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool forbidden_in_xml = code == 0xfffe || code == 0xffff;
    return control || reorders_or_breaks_line || forbidden_in_xml;
}

// Puts what stands for the next character in `shown`, and returns how many bytes of `text` that used.
static int next_visible(const char *text, char shown[ESCAPE_SIZE])
{
    uint32_t code;
    int length = decode((const unsigned char *)text, &code);
    if (length == 0)
        snprintf(shown, ESCAPE_SIZE, "\\x%02x", (unsigned char)*text);
    else if (code == '\n' || code == '\t' || code == '\r')
        snprintf(shown, ESCAPE_SIZE, "\\%c", code == '\n' ? 'n' : code == '\t' ? 't' : 'r');
    else if (is_unprintable(code))
        snprintf(shown, ESCAPE_SIZE, code < 0x80 ? "\\x%02x" : "\\u%04x", (uint16_t)code);
    else {
        memcpy(shown, text, (size_t)length);
        shown[length] = '\0';
    }
    return length ? length : 1;
}

static void write_byte(FILE *out, char byte, enum text_target target)
{
    bool github = target == TEXT_GITHUB_MESSAGE || target == TEXT_GITHUB_PROPERTY;
    if (target == TEXT_XML && strchr("<>&\"'", byte))
        fprintf(out, "&#%d;", byte);
    else if (target == TEXT_MARKDOWN && strchr("\\`*_[]<>&|~#$!@", byte))
        fprintf(out, "\\%c", byte);
    else if (github && strchr(target == TEXT_GITHUB_PROPERTY ? "%\n:," : "%\n", byte))
        fprintf(out, "%%%02X", byte);
    else
        fputc(byte, out);
}

// `out` may be null, to measure only.
static int write_text(FILE *out, const char *text, enum text_target target, bool keep_lines)
{
    int width = 0;
    while (*text) {
        char shown[ESCAPE_SIZE] = "\n";
        text += keep_lines && *text == '\n' ? 1 : next_visible(text, shown);
        width += shown[0] == '\\' ? (int)strlen(shown) : 1;
        for (const char *byte = shown; out && *byte; byte++)
            write_byte(out, *byte, target);
    }
    return width;
}

int safe_text_write(FILE *out, const char *text, enum text_target target)
{
    return write_text(out, text, target, false);
}

void safe_lines_write(FILE *out, const char *text, enum text_target target)
{
    write_text(out, text, target, true);
}

int safe_text_width(const char *text)
{
    return write_text(NULL, text, TEXT_TERMINAL, false);
}

json_t *safe_json_string(const char *text)
{
    json_t *string = json_string(text);
    char *escaped = NULL;
    size_t size;
    FILE *out = string ? NULL : open_memstream(&escaped, &size);
    if (out) {
        safe_text_write(out, text, TEXT_TERMINAL);
        fclose(out);
        string = json_string(escaped);
        free(escaped);
    }
    return string;
}
