#include "analyzer/report/kept_text.h"

#include "analyzer/report/cause.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/finding_text.h"
#include "analyzer/report/growth_text.h"
#include "analyzer/report/path_text.h"
#include "analyzer/report/vocabulary.h"

void kept_print(struct printer *printer, const struct roster *roster, const json_t *causes, size_t most)
{
    size_t count = json_array_size(causes);
    if (count == 0)
        return;
    printer_gap(printer);
    printer_text(printer, STYLE_DOUBT, "%s", vocabulary_heading("kind", "kept").text);
    printer_prose(printer, MARGIN, STYLE_PLAIN,
                  "   %s accumulated without failing the gate (report --all shows %s)",
                  phrase_count((long long)count, "finding").text, count == 1 ? "it" : "them");
    for (size_t i = 0; i < count && i < most; i++) {
        const json_t *cause = json_array_get(causes, i), *finding = cause_clearest(cause);
        struct phrase holder = path_to_holder_when_seen(finding);
        cause_print_briefly(printer, roster, cause);
        if (*holder.text)
            printer_prose(printer, 2 * MARGIN, STYLE_BOLD, "%s", holder.text);
        printer_prose(printer, 2 * MARGIN, STYLE_DIM, "%s%s%s", growth_why_kept(finding).text,
                      *growth_use(finding).text ? " " : "", growth_use(finding).text);
        if (field(finding, "cause") || field(finding, "left_by_error") || field(finding, "frozen"))
            printer_prose(printer, 2 * MARGIN, STYLE_PLAIN, "%s", field_text(finding, "advice"));
    }
    if (count > most)
        printer_prose(printer, MARGIN, STYLE_DIM, "and %zu more", count - most);
}

json_t *kept_sentences(const struct roster *roster, const json_t *causes, size_t most)
{
    json_t *sentences = json_array();
    size_t count = json_array_size(causes);
    for (size_t i = 0; i < count && i < most; i++) {
        const json_t *cause = json_array_get(causes, i), *finding = cause_clearest(cause);
        struct phrase holder = path_to_holder_when_seen(finding);
        json_array_append_new(sentences, json_sprintf("%s%s%s. %s", cause_in_a_line(roster, cause).text,
                                                      *holder.text ? ": " : "", holder.text,
                                                      growth_why_kept(finding).text));
    }
    if (count > most)
        json_array_append_new(sentences, json_sprintf("And %zu more.", count - most));
    return sentences;
}
