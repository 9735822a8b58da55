#include "analyzer/culprit/advice.h"

#include "analyzer/base/text.h"
#include "analyzer/holders/shown.h"
#include "analyzer/holders/words.h"

#include <ctype.h>

// PyTorch wraps some hooks in functions of its own, so the first of anybody else's is the one to name.
static const char *hook_words(struct heap *heap, const struct route *route)
{
    enum { NEAR = 4 };
    const char *label = NULL;
    for (size_t hook = route_find(route, EDGE_HOOK, 0); hook != NO_HOP;
         hook = route_find(route, EDGE_HOOK, hook + 1))
        for (size_t i = hook; i < route->edges.count && i < hook + NEAR && !label; i++)
            label = node_definition(heap, route->edges.items[i]->to).function;
    const char *inner = label ? strrchr(label, '>') : NULL;
    return label ? pool_format(&heap->pool, "the hook `%s`", inner && inner[1] == '.' ? inner + 2 : label)
                 : "a hook";
}

static const char *marked_words(struct heap *heap, const struct explanation *explanation)
{
    const struct route *route = &explanation->route;
    if (explanation->mechanism == MECHANISM_CONTAINER && !explanation->container)
        return pool_format(&heap->pool, "the %s", node_type_words(heap, route->start));
    const char *name = route->to_break == NO_HOP ? NULL : route_name(heap, route, route->to_break + 1);
    uint32_t marked = route_node(route, route->to_break == NO_HOP ? 0 : route->to_break + 1);
    return name ? pool_format(&heap->pool, "`%s`", name)
                : pool_format(&heap->pool, "the %s%s", route->to_break == NO_HOP ? "" : "marked ",
                              node_type_words(heap, marked));
}

// `field` begins with its brace.
static const char *field_words(struct heap *heap, const struct explanation *explanation, const char *field)
{
    const struct route *route = &explanation->route;
    if (starts_with(field, "{name}"))
        return marked_words(heap, explanation);
    if (starts_with(field, "{field}")) {
        const char *name = shown_edge_name(heap, route->edges.items[explanation->suspect]);
        return name ? pool_format(&heap->pool, "its `%s`", name) : "the marked field";
    }
    if (starts_with(field, "{container}")) {
        const char *name = route_name(heap, route, explanation->container);
        return name ? pool_format(&heap->pool, "`%s`", name) : "the container";
    }
    if (starts_with(field, "{hook}"))
        return hook_words(heap, route);
    if (starts_with(field, "{root}"))
        return node_words(heap, route->start);
    if (starts_with(field, "{bound}"))
        return pool_format(&heap->pool, "%llu", (unsigned long long)explanation->bound);
    if (starts_with(field, "{fate}"))
        return explanation->reach == REACH_AWAITING_GC ? "a cycle that stays until gc.collect() runs"
                                                       : "a cycle that gc.collect() cannot free";
    if (starts_with(field, "{no_grad}"))
        return process_runs_python(heap->process) ? "torch.no_grad()" : "torch::NoGradGuard";
    size_t ctx = route_find(route, EDGE_CTX, 0);
    const char *name = ctx == NO_HOP ? NULL : shown_edge_name(heap, route->edges.items[ctx]);
    return name ? name : "attribute";
}

const char *advice_for(struct heap *heap, const struct explanation *explanation)
{
    const char *rest = explanation->known->remedy;
    char *advice = pool_copy(&heap->pool, "", 0);
    for (const char *field = NULL; (field = strchr(rest, '{')); rest = strchr(field, '}') + 1)
        advice = pool_format(&heap->pool, "%s%.*s%s", advice, (int)(field - rest), rest,
                             field_words(heap, explanation, field));
    *advice = (char)(*explanation->known->remedy == '{' ? toupper((unsigned char)*advice) : *advice);
    struct provenance whose = place_provenance(heap->places, explanation->culprit.place);
    return whose.author != AUTHOR_USER && whose.package
               ? pool_format(
                     &heap->pool,
                     "%s%s That line is in %s: look for a call that undoes it, or for a later release.",
                     advice, rest, whose.package)
               : pool_format(&heap->pool, "%s%s", advice, rest);
}
