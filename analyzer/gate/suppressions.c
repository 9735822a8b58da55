#include "analyzer/gate/suppressions.h"

#include "analyzer/gate/edited_file.h"
#include "analyzer/report/safe_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ID_LENGTH = 8, LONGEST_QUOTE = 60 };

static const char SPACES[] = " \t\f\v";
static const char FORMAT_VERSION[] = "1";

struct line {
    char *keyword, *value, *comment;
};

static char *trimmed(char *text)
{
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length > 0 && strchr(SPACES, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static char *unquoted(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'`", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static void to_lower_case(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

// Text pasted from a web page may have no-break spaces, which look like any other.
static void replace_no_break_spaces(char *text)
{
    while ((text = strstr(text, "\u00a0")))
        text[0] = text[1] = ' ';
}

// Cuts `text` into "keyword value # comment". A colon or an equals sign may follow the keyword.
static struct line split(char *text)
{
    char *hash = strchr(text, '#');
    while (hash && hash != text && !strchr(SPACES, hash[-1]) && !strchr(SPACES, hash[1]))
        hash = strchr(hash + 1, '#');
    char *comment = hash ? hash + 1 : text + strlen(text);
    if (hash)
        *hash = '\0';

    char *keyword = trimmed(text), *end = keyword + strcspn(keyword, " \t:="),
         *value = end + strspn(end, SPACES);
    value += *value == ':' || *value == '=';
    *end = '\0';
    to_lower_case(keyword);
    return (struct line){keyword, unquoted(trimmed(value)), trimmed(comment)};
}

// What is wrong with a line, or an empty phrase.
static struct phrase fault_of(struct line line, bool has_version)
{
    struct phrase value = phrase_shortened(line.value, LONGEST_QUOTE);
    bool is_id = strcmp(line.keyword, "id") == 0;
    if (strcmp(line.keyword, "version") == 0)
        return strcmp(line.value, FORMAT_VERSION) == 0
                   ? phrase("%s", "")
                   : phrase("this leaktrace reads version %s, not '%s'", FORMAT_VERSION, value.text);
    if (!has_version)
        return phrase("a suppression file begins with the line `version %s`; comments begin with #",
                      FORMAT_VERSION);
    if (!is_id && strcmp(line.keyword, "site") != 0 && strcmp(line.keyword, "path") != 0)
        return phrase(
            "'%s' is not a kind of entry: write id, site or path, then a pattern, then # and the reason",
            phrase_shortened(line.keyword, LONGEST_QUOTE).text);
    if (!*line.value)
        return phrase("`%s` needs %s after it", line.keyword, is_id ? "a finding's id" : "a pattern");
    if (!*line.comment)
        return phrase(
            "the reason is missing: put it after a #, as in `id 7f3a91c2  # fixed in the next release`");
    if (is_id && (strlen(line.value) != ID_LENGTH || strspn(line.value, "0123456789abcdef") != ID_LENGTH))
        return phrase("'%s' is not an id, which is the %d hexadecimal digits that end a finding's first line",
                      value.text, ID_LENGTH);
    return phrase("%s", "");
}

static bool add_lines(json_t *entries, char *text, const char *path, struct phrase *error)
{
    bool has_version = false;
    for (int number = 1; text; number++) {
        struct line line = split(strsep(&text, "\n"));
        if (!*line.keyword && !*line.value)
            continue;
        if (strcmp(line.keyword, "id") == 0)
            to_lower_case(line.value);
        struct phrase fault = fault_of(line, has_version);
        if (*fault.text) {
            *error = phrase("%s:%d: %s", path, number, fault.text);
            return false;
        }
        if (strcmp(line.keyword, "version") == 0) {
            has_version = true;
            continue;
        }
        json_array_append_new(entries,
                              json_pack("{so si ss ss ss}", "file", safe_json_string(path), "line", number,
                                        "kind", line.keyword, "pattern", line.value, "reason", line.comment));
    }
    return true;
}

bool suppressions_load(json_t *entries, const char *path, struct phrase *error)
{
    char *text = edited_file_read(path, error);
    if (!text)
        return false;
    replace_no_break_spaces(text);
    bool loaded = add_lines(entries, text, path, error);
    free(text);
    return loaded;
}
