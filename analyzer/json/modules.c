#include "analyzer/json/modules.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/holders/shown.h"
#include "analyzer/json/sort.h"

enum { LEAST_SHARE = 2000, MOST_MODULES = 1000 }; // one part in so many of all the modules' bytes

struct load {
    double own, total; // the second with those within it
};

static const char *model_of(const struct process *process, uint32_t layer)
{
    while (process->layers.items[layer].parent)
        layer = process->layers.items[layer].parent;
    return process->layers.items[layer].class;
}

static struct load *loads_of(struct pool *pool, const struct uses *uses)
{
    const struct process *process = uses->heap->process;
    struct load *loads = POOL_NEW(pool, struct load, process->layers.count);
    for (uint32_t site = 1; site < process->sites.count; site++) {
        double bytes = (double)uses->moment->holdings[site].amount.bytes;
        uint32_t layer = process->sites.items[site].layer;
        if (!layer || bytes <= 0)
            continue;
        loads[layer].own += bytes;
        loads[0].total += bytes;
        for (; layer; layer = process->layers.items[layer].parent)
            loads[layer].total += bytes;
    }
    return loads;
}

json_t *modules_json(const struct uses *uses, const int64_t *checkpoint_saves)
{
    const struct process *process = uses->heap->process;
    struct pool pool = {0};
    const struct load *loads = loads_of(&pool, uses);
    json_t *list = json_array();
    for (uint32_t layer = 1; layer < process->layers.count; layer++) {
        const struct load *load = &loads[layer];
        if (load->total > 0 && LEAST_SHARE * load->total >= loads[0].total)
            json_array_append_new(list, json_pack("{so so so so so so}", "name",
                                                  json_text(shown_layer_path(&pool, uses->heap, layer)),
                                                  "model", json_text(model_of(process, layer)), "type",
                                                  json_text(process->layers.items[layer].class), "bytes",
                                                  amount_json(load->own), "total_bytes",
                                                  amount_json(load->total), "checkpoint_saves",
                                                  amount_json((double)checkpoint_saves[layer])));
    }
    json_sort_descending(list, "total_bytes");
    while (json_array_size(list) > MOST_MODULES)
        json_array_remove(list, json_array_size(list) - 1);
    json_sort_descending(list, "bytes");
    pool_release(&pool);
    return list;
}
