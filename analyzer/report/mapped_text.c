#include "analyzer/report/mapped_text.h"

#include "analyzer/report/fields.h"
#include "analyzer/report/size.h"

static const double SMALLEST_SHARE = 0.01;

struct phrase mapped_sentence(const json_t *owner)
{
    const json_t *mapped = field(owner, "mapped");
    double bytes = field_number(mapped, "bytes");
    if (!mapped || bytes < SMALLEST_SHARE * field_number(owner, "bytes"))
        return phrase("%s", "");
    struct phrase words = phrase("%s is mapped from a file", size_phrase(bytes).text);
    double written = field_number(mapped, "written_bytes"), clean = field_number(mapped, "clean_bytes");
    const struct {
        double bytes;
        const char *words;
    } parts[] = {{written, "was written, and so is private memory"},
                 {clean, "was only read, and the kernel can drop it"},
                 {bytes - written - clean, "was never read, and takes no memory"}};
    const char *joint = ":";
    for (size_t i = 0; field(mapped, "clean_bytes") && i < sizeof parts / sizeof *parts; i++) {
        if (parts[i].bytes < SMALLEST_SHARE * bytes)
            continue;
        phrase_append(&words, "%s %s %s", joint,
                      parts[i].bytes > (1 - SMALLEST_SHARE) * bytes ? "it" : size_phrase(parts[i].bytes).text,
                      parts[i].words);
        joint = ";";
    }
    phrase_append(&words, ".");
    return words;
}

void mapped_print(struct printer *printer, int indent, const json_t *owner)
{
    struct phrase words = mapped_sentence(owner);
    if (*words.text)
        printer_prose(printer, indent, STYLE_DIM, "%s", words.text);
}
