#include "analyzer/holders/words.h"

#include "analyzer/base/size.h"
#include "analyzer/base/text.h"
#include "analyzer/holders/shown.h"
#include "analyzer/knowledge/roles.h"
#include "analyzer/privacy/names.h"

#include <ctype.h>

enum { MOST_HOPS = 40, LONGEST_TYPE = 100 };

static const char *after_last(const char *text, const char *separator)
{
    for (const char *found = NULL; (found = strstr(text, separator));)
        text = found + strlen(separator);
    return text;
}

static const char *native_type(struct heap *heap, uint32_t node)
{
    const char *type = symbols_type_name(&heap->pool, node_type(&heap->graph, node));
    if (!type)
        return NULL;
    // What make_shared made is its first template argument.
    if (starts_with(type, "std::_Sp_counted_ptr_inplace<")) {
        const char *start = strchr(type, '<') + 1;
        const char *end = strstr(start, ", std::allocator<void>");
        type = end ? pool_copy(&heap->pool, start, end - start) : type;
    }
    if (starts_with(type, "std::") && strchr(type, '<')) // its arguments are mostly allocators
        return pool_copy(&heap->pool, type, strchr(type, '<') - type);
    bool is_node = heap->graph.nodes[node].kind == NODE_AUTOGRAD;
    return pool_format(&heap->pool, "%.*s", LONGEST_TYPE,
                       is_node && !strchr(type, '<') ? after_last(type, "::") : type);
}

const char *node_type_words(struct heap *heap, uint32_t node)
{
    const struct graph *graph = &heap->graph;
    enum node_kind kind = graph->nodes[node].kind;
    const char *python = node_python_type(graph, node);
    if (python && kind != NODE_STORAGE)
        return after_last(python, ".");
    if (kind == NODE_TENSOR)
        return "Tensor";
    if (kind == NODE_STORAGE)
        return "storage";
    if (kind == NODE_SAVED_HOOKS)
        return "saved-tensor hooks";
    const char *type = native_type(heap, node);
    if (type)
        return type;
    const struct object *object = node_object(graph, node);
    if (object->class == CLASS_PYTHON_BUFFER)
        return "block of Python's allocator";
    enum site_kind site = object->site ? object_site(heap, object)->kind : SITE_MALLOC;
    return site == SITE_MAPPING        ? "mapping"
           : site == SITE_TENSOR_DATA  ? "tensor data"
           : site == SITE_PINNED       ? "pinned memory"
           : site == SITE_DEVICE_POOL  ? "private pool"
           : site >= SITE_DEVICE_BLOCK ? "device memory"
                                       : "native block";
}

static const char *shape_words(struct heap *heap, const struct detail *detail)
{
    const char *sizes = "";
    for (size_t i = 0; i < detail->dimensions; i++)
        sizes = pool_format(&heap->pool, "%s%s%llu", sizes, i ? ", " : "",
                            (unsigned long long)heap->snapshot.sizes.items[detail->first_size + i]);
    const char *dtype = dtype_name(detail->dtype);
    return pool_format(&heap->pool, "[%s]%s%s", sizes, dtype ? " " : "", dtype ? dtype : "");
}

static struct place place_of_node(struct heap *heap, uint32_t node)
{
    const struct detail *detail = node_detail(&heap->graph, node);
    enum node_kind kind = heap->graph.nodes[node].kind;
    if (kind == NODE_NATIVE_FRAME && detail->file) {
        struct module module = places_module(heap->places, detail->file);
        struct native_place place = symbols_at_call(heap->places->symbols, &module, detail->place);
        return place.has_user ? place.user : place.innermost;
    }
    if (detail->file && detail->frame_kind == FRAME_PYTHON)
        return kind == NODE_GLOBALS ? (struct place){0}
                                    : (struct place){detail->file, detail->label, (int)detail->place, 0};
    return node_birthplace(heap, node);
}

// The operator that allocated an object, or else the innermost function; may be null.
static const char *maker_words(struct heap *heap, uint32_t node)
{
    static const char OPERATOR[] = "at::_ops::";
    uint32_t site = node_object(&heap->graph, node)->site;
    const struct stack *stacks = heap->process->stacks.items;
    const char *innermost = NULL;
    const char *name = NULL;
    uint32_t stack = site ? site_stack(heap->process, site) : 0;
    for (; stack && stacks[stack].kind == FRAME_NATIVE; stack = stacks[stack].parent) {
        const char *function = place_of_frame(heap->places, stack).function;
        name = starts_with(function, OPERATOR) ? function + strlen(OPERATOR) : name;
    }
    if (name)
        return pool_format(&heap->pool, "aten::%.*s", (int)strcspn(name, ":"), name);
    if (site)
        innermost = place_of_caller(heap->places, &heap->process->sites.items[site]).function;
    if (!innermost || strstr(innermost, "+0x") || heap->graph.nodes[node].kind != NODE_NATIVE)
        innermost = stack ? place_of_frame(heap->places, stack).function : NULL;
    return innermost && *innermost != '<'
               ? pool_format(&heap->pool, "%.*s()", (int)strcspn(innermost, "(<"), innermost)
               : NULL;
}

// Before Python 3.12 a comprehension is a function, which nobody knows by its name.
static const char *call_words(struct heap *heap, struct place place)
{
    const struct statement *statement = statement_at(places_syntax(heap->places, place.file), place.line);
    const char *outer = statement ? statement_function_name(statement) : "<module>";
    if (!has_role(place.function, ROLE_COMPREHENSION))
        return pool_format(&heap->pool, "%s()", place.function);
    return *outer == '<' ? pool_format(&heap->pool, "a comprehension in %s", file_name_of(place.file))
                         : pool_format(&heap->pool, "a comprehension in %s()", outer);
}

static const char *root_words(struct heap *heap, uint32_t node)
{
    const struct detail *detail = node_detail(&heap->graph, node);
    enum node_kind kind = heap->graph.nodes[node].kind;
    if (kind == NODE_GLOBALS && detail->file && (detail->user || !detail->label))
        return file_name_of(detail->file);
    if (kind == NODE_GLOBALS)
        return pool_format(&heap->pool, "module %s", detail->label ? detail->label : "without a name");
    if (kind == NODE_STATIC)
        return pool_format(&heap->pool, "static data of %s",
                           detail->file ? file_name_of(detail->file) : "a library");
    struct place place = place_of_node(heap, node);
    if (place.function)
        return call_words(heap, place);
    return "a thread's stack or thread-local data";
}

static const char *sized_words(struct heap *heap, const char *type, uint64_t bytes)
{
    return pool_format(&heap->pool, "%s, %s", type, size_text((double)bytes).text);
}

const char *node_words(struct heap *heap, uint32_t node)
{
    const struct graph *graph = &heap->graph;
    const struct object *object = node_object(graph, node);
    const struct detail *detail = node_detail(graph, node);
    enum node_kind kind = graph->nodes[node].kind;
    if (kind >= NODE_GLOBALS)
        return root_words(heap, node);
    const char *type = node_type_words(heap, node);
    if (object->flags & OBJECT_SHAPED)
        return pool_format(&heap->pool, "%s %s", type, shape_words(heap, detail));
    if (object->flags & OBJECT_SIZED && detail->length)
        return pool_format(&heap->pool, "%s, %llu item%s", type, (unsigned long long)detail->length,
                           detail->length == 1 ? "" : "s");
    if (detail->label && !text_is(type, "cell")) {
        bool is_class = !(object->flags & OBJECT_PLACED);
        return pool_format(&heap->pool, "%s %s",
                           is_class                  ? "class"
                           : text_is(type, "method") ? "bound method"
                                                     : type,
                           after_last(detail->label, "<locals>."));
    }
    const char *maker = kind == NODE_NATIVE && !object->type ? maker_words(heap, node) : NULL;
    if (maker)
        return pool_format(&heap->pool, "%s, from %s", sized_words(heap, type, node_bytes(graph, node)),
                           maker);
    if (kind == NODE_STORAGE || (kind == NODE_NATIVE && !object->type))
        return sized_words(heap, type, node_bytes(graph, node));
    return type;
}

const char *edge_words(struct heap *heap, const struct edge *edge)
{
    const struct graph *graph = &heap->graph;
    const struct detail *source = node_detail(graph, edge->from);
    enum node_kind kind = graph->nodes[edge->from].kind;
    if ((kind == NODE_STATIC || kind == NODE_NATIVE_FRAME) && source->file) {
        struct module module = places_module(heap->places, source->file);
        return kind == NODE_STATIC ? symbols_variable(heap->places->symbols, &module, source->place)
                                   : symbols_local(heap->places->symbols, &module, source->place, edge->name);
    }
    return edge->kind == EDGE_CLOSURE ? node_detail(graph, edge->to)->label : edge_name(graph, edge);
}

// Whether an edge leads to a table whose items the user sees as attributes.
static bool is_attribute_table(const struct graph *graph, const struct route *route, size_t index)
{
    for (size_t back = 0;
         back < 2 && back <= index && node_is_python(graph, route_node(route, index + 1 - back), "dict");
         back++)
        if (has_role(node_type(graph, route_node(route, index - back)), ROLE_THREAD_LOCAL))
            return true;
    return has_role(edge_name(graph, route->edges.items[index]), ROLE_ATTRIBUTE_TABLE) ||
           has_role(node_type(graph, route_node(route, index + 1)), ROLE_CONTEXT_STORE);
}

const char *route_hop_name(struct heap *heap, const struct route *route, const struct edge *edge)
{
    for (size_t i = 0; i + 1 < route->edges.count; i++)
        if (route->edges.items[i] == edge && is_attribute_table(&heap->graph, route, i))
            edge = route->edges.items[i + 1];
    return edge_words(heap, edge);
}

const char *route_name(struct heap *heap, const struct route *route, size_t hops)
{
    enum { MOST_NAMES = 3 };
    const char *name = NULL;
    const char *keys = ""; // that follow the next name
    for (int names = 0; hops-- && names < MOST_NAMES;) {
        const struct edge *edge = route->edges.items[hops];
        const char *part = edge_words(heap, edge);
        if (is_attribute_table(&heap->graph, route, hops) || node_is_interpreter(&heap->graph, edge->from))
            continue;
        bool is_number = part && isdigit((unsigned char)*part);
        // A cache's table is no item to the user.
        bool is_item = edge->kind == EDGE_ITEM && !has_role(node_type(&heap->graph, edge->from), ROLE_CACHE);
        if (is_item && (is_number || !hops || !is_attribute_table(&heap->graph, route, hops - 1))) {
            bool is_written = part && !is_number && !key_is_data(heap, edge);
            keys = is_written ? pool_format(&heap->pool, "['%s']%s", part, keys)
                              : pool_format(&heap->pool, "[...]%s", keys);
        } else if (part && !starts_with(part, "__")) {
            name = pool_format(&heap->pool, "%s%s%s%s", shown_edge_name(heap, edge), keys, name ? "." : "",
                               name ? name : "");
            keys = "";
            bool is_variable =
                edge->kind == EDGE_GLOBAL || edge->kind == EDGE_LOCAL || edge->kind == EDGE_CLOSURE;
            names = is_variable ? MOST_NAMES : names + 1;
        } else if (name && edge->kind != EDGE_ITEM) {
            break;
        } else {
            keys = "";
        }
    }
    return name;
}

static json_t *hop_json(struct heap *heap, const char *edge, const char *name, const char *object,
                        uint32_t node)
{
    return json_pack(
        "{ss so so so sb sb}", "edge", edge, "name", json_text(name), "object", json_text(object), "place",
        node == NO_INDEX ? json_null() : place_json_or_null(heap->places, place_of_node(heap, node)), "break",
        false, "closes_cycle", false);
}

// Objects that only pass a reference on. The hop takes its name from the first edge, and its object from the
// last.
static bool is_plumbing(const struct graph *graph, const struct route *route, size_t index)
{
    uint32_t node = route->edges.items[index]->to;
    if (index + 1 == route->edges.count || index + 1 == route->cycle_length)
        return false;
    bool in_hook = graph->nodes[route->edges.items[index]->from].kind == NODE_HOOK &&
                   node_detail(graph, node)->length == 1;
    bool native = graph->nodes[node].kind == NODE_NATIVE;
    bool nameless = native && !node_type(graph, node) &&
                    graph->nodes[route->edges.items[index]->from].kind == NODE_NATIVE;
    return graph->nodes[node].kind == NODE_HOOK || in_hook || nameless ||
           (native && route->edges.items[index]->kind == EDGE_TANGENT) || node_is_python(graph, node, "cell");
}

// How many of the edges after `index` only repeat it. The last of a run stays, as it says who saved or holds.
static size_t run_after(const struct graph *graph, const struct route *route, size_t index)
{
    const struct edge *first = route->edges.items[index];
    bool history = graph->nodes[first->to].kind == NODE_AUTOGRAD;
    size_t end = index + 1;
    for (; end < route->edges.count && end != route->to_break && end != route->cycle_length; end++) {
        const struct edge *edge = route->edges.items[end];
        if (history ? edge->kind != EDGE_NEXT_NODE
                    : edge->kind != first->kind || edge->name != first->name ||
                          node_object(graph, edge->to)->type != node_object(graph, first->to)->type)
            break;
    }
    return end - index > 3 ? end - index - 2 : 0;
}

// A chain that is summarised has more links than are written.
static const char *run_length_words(struct heap *heap, const struct route *route, size_t index, size_t run)
{
    for (size_t i = index; i <= index + run + 1; i++)
        if (node_object(&heap->graph, route->edges.items[i]->to)->count > 1)
            return "many";
    return pool_format(&heap->pool, "%zu", run);
}

static void shorten(struct heap *heap, json_t *path)
{
    size_t left_out = 0;
    size_t at = MOST_HOPS / 2;
    while (json_array_size(path) >= MOST_HOPS + !left_out) {
        const json_t *hop = json_array_get(path, at);
        if (json_is_true(json_object_get(hop, "break")) || json_is_true(json_object_get(hop, "closes_cycle")))
            at++;
        else
            left_out += !json_array_remove(path, at);
    }
    if (left_out)
        json_array_insert_new(path, at,
                              hop_json(heap, "reference", NULL,
                                       pool_format(&heap->pool, "%zu more objects", left_out), NO_INDEX));
}

const char *edge_kind_name(enum edge_kind kind)
{
    static const char *const kinds[EDGE_KINDS] = {
        "hook",    "ctx_attribute", "saved_tensor", "grad", "view",    "grad_fn", "global",
        "local",   "temporary",     "attribute",    "item", "key",     "closure", "reference",
        "pointer", "next_node",     "variable",     "base", "tangent", "storage"};
    return kinds[kind];
}

// Nothing names a slot of another thread's stack, a thread-local variable, or a block from start-up. What it
// leads to says whose it is.
static const char *start_words(struct heap *heap, const struct route *route)
{
    enum node_kind kind = heap->graph.nodes[route->start].kind;
    bool is_nameless = kind == NODE_NATIVE_FRAME
                           ? !place_of_node(heap, route->start).function
                           : kind == NODE_NATIVE && !node_type(&heap->graph, route->start) &&
                                 heap->graph.nodes[route->start].root && !maker_words(heap, route->start);
    if (!is_nameless)
        return node_words(heap, route->start);
    for (size_t hops = 1; hops <= route->edges.count; hops++) {
        struct place made = node_birthplace(heap, route_node(route, hops));
        const char *maker = maker_words(heap, route_node(route, hops));
        if (maker && (starts_with(maker, "aten::") || !made.file))
            return pool_format(&heap->pool, "native code that runs %s", maker);
        if (made.file)
            return pool_format(&heap->pool, "native code called at %s:%d", file_name_of(made.file),
                               made.line);
    }
    return node_words(heap, route->start);
}

json_t *route_json(struct heap *heap, const struct route *route)
{
    enum { MOST_WALKED = 2000 };
    const struct graph *graph = &heap->graph;
    json_t *path = json_pack("[o]", hop_json(heap, "root", NULL, start_words(heap, route), route->start));
    for (size_t i = 0; i < route->edges.count; i++) {
        const struct edge *first = route->edges.items[i];
        if (first->kind == EDGE_STORAGE && i + 1 == route->edges.count && i && i != route->to_break)
            break;
        if (is_attribute_table(graph, route, i) && i != route->to_break && i + 1 < route->edges.count &&
            i + 1 != route->cycle_length)
            continue;
        const char *name = edge_words(heap, first);
        bool in_table = i && name && *name > '9' && is_attribute_table(graph, route, i - 1);
        bool to_break = i == route->to_break;
        bool is_handle =
            i && first->kind == EDGE_ITEM && route->edges.items[i - 1]->kind == EDGE_HOOK; // only a number
        while (is_plumbing(graph, route, i))
            to_break |= ++i == route->to_break;
        uint32_t node = route->edges.items[i]->to;
        const char *object = node_words(heap, node);
        size_t run = run_after(graph, route, i);
        if (run)
            object =
                pool_format(&heap->pool, "%s, then %s more%s", object, run_length_words(heap, route, i, run),
                            graph->nodes[node].kind == NODE_AUTOGRAD ? " nodes" : " like it");
        const char *shown = is_handle ? NULL : shown_edge_name(heap, first);
        json_t *hop =
            hop_json(heap, edge_kind_name(in_table ? EDGE_ATTRIBUTE : first->kind), shown, object, node);
        if (heap->places->keep_hidden_names && text_is(shown, HIDDEN_NAME))
            json_object_set_new(hop, HIDDEN_NAME_KEY, json_text(name));
        json_object_set_new(hop, "break", json_boolean(to_break));
        json_object_set_new(hop, "closes_cycle", json_boolean(i + 1 == route->cycle_length));
        json_array_append_new(path, hop);
        i += run;
        if (json_array_size(path) == MOST_WALKED && i + MOST_HOPS < route->edges.count)
            i = route->edges.count - MOST_HOPS;
    }
    shorten(heap, path);
    return path;
}

void route_set_shape(struct heap *heap, const struct route *route, json_t *object)
{
    size_t hops = route->edges.count;
    if (hops && heap->graph.nodes[route_node(route, hops)].kind != NODE_AUTOGRAD &&
        !(node_object(&heap->graph, route_node(route, hops))->flags & OBJECT_SHAPED))
        hops--; // from a storage to its tensor
    uint32_t node = route_node(route, hops);
    const struct detail *detail = node_detail(&heap->graph, node);
    bool shaped = node_object(&heap->graph, node)->flags & OBJECT_SHAPED;
    json_t *shape = shaped ? json_array() : json_null();
    for (size_t i = 0; shaped && i < detail->dimensions; i++)
        json_array_append_new(shape,
                              json_integer((json_int_t)heap->snapshot.sizes.items[detail->first_size + i]));
    json_object_set_new(object, "shape", shape);
    json_object_set_new(object, "dtype", json_text(shaped ? dtype_name(detail->dtype) : NULL));
}
