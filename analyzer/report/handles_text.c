#include "analyzer/report/handles_text.h"

#include "analyzer/report/fields.h"

bool handles_only(const json_t *finding)
{
    return field(finding, "handles") && field_number(finding, "bytes") == 0;
}

struct phrase handles_phrase(const json_t *finding, const char *key)
{
    struct phrase words = phrase("%s", "");
    size_t count = field_length(finding, "handles");
    FOR_EACH (handles, field(finding, "handles")) {
        double number = field_number(handles, key);
        const char *kind = field_text(handles, "kind");
        int plural = number != 1 ? 0 : field_is(handles, "kind", "processes") ? 2 : 1;
        phrase_append(&words, "%s%.*f %.*s",
                      !handles_index               ? ""
                      : handles_index + 1 == count ? " and "
                                                   : ", ",
                      number != (double)(long long)number, number, (int)strlen(kind) - plural, kind);
    }
    return words;
}

struct phrase handles_remark(const json_t *finding)
{
    struct phrase words = field(finding, "handles") && !handles_only(finding)
                              ? phrase("With it, %s piled up.", handles_phrase(finding, "count").text)
                              : phrase("%s", "");
    FOR_EACH (handles, field(finding, "handles"))
        if (field(handles, "deleted_files"))
            phrase_append(&words, "%sAt least %lld are of deleted files, which keep their disk space.",
                          *words.text ? " " : "", field_integer(handles, "deleted_files"));
    return words;
}
