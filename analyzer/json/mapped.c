#include "analyzer/json/mapped.h"

#include "analyzer/findings/finding.h"

#include <math.h>

void mapped_add(struct mapped *mapped, const struct site *site, double bytes)
{
    if (!site->is_mapped || bytes <= 0)
        return;
    mapped->bytes += bytes;
    mapped->written += site_private(site, bytes);
    mapped->clean += fmax(site_touched(site, bytes) - site_private(site, bytes), 0);
    mapped->is_unmeasured |= !site->was_asked;
}

// A moment has only what was touched.
struct mapped mapped_at(const struct process *process, const struct moment *moment)
{
    struct mapped mapped = {0};
    for (size_t i = 1; i < process->sites.count; i++) {
        const struct site *site = &process->sites.items[i];
        if (site->untouched < 1)
            mapped_add(&mapped, site, (double)moment->holdings[i].amount.bytes / (1 - site->untouched));
    }
    return mapped;
}

void mapped_set(json_t *object, struct mapped mapped)
{
    if (mapped.bytes >= 1)
        json_object_set_new(object, "mapped",
                            json_pack("{so so so}", "bytes", amount_json(mapped.bytes), "clean_bytes",
                                      mapped.is_unmeasured ? json_null() : amount_json(mapped.clean),
                                      "written_bytes",
                                      mapped.is_unmeasured ? json_null() : amount_json(mapped.written)));
}
