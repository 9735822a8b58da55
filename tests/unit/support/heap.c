#include "tests/unit/support/heap.h"

#include "analyzer/base/map.h"

#include <stdlib.h>

enum { SMALL = 64, FLOAT32 = 7 };

uint32_t heap_add(struct mock_heap *heap, struct heap_object object)
{
    object.birth = heap->log->samples;
    if (object.site)
        log_change(heap->log, object.site, (int64_t)object.size, object.count ? object.count : 1);
    LIST_ADD(heap->log->encoder.pool, heap->objects, object);
    return heap->objects.count - 1;
}

void heap_link(struct mock_heap *heap, uint32_t from, uint32_t to, enum link link, const char *name)
{
    LIST_ADD(heap->log->encoder.pool, heap->edges, (struct heap_edge){from, to, link, name});
}

void heap_point(struct mock_heap *heap, uint32_t from, uint32_t to)
{
    heap_link(heap, from, to, LINK_POINTER, NULL);
}

static uint32_t counted(struct mock_heap *heap, enum object_class class, const char *type, uint32_t site)
{
    return heap_add(heap, (struct heap_object){class, OBJECT_COUNTED, type, .site = site, .size = SMALL});
}

void heap_free_site(struct mock_heap *heap, uint32_t site)
{
    for (struct heap_object *at = heap->objects.items; at < heap->objects.items + heap->objects.count; at++) {
        if (at->site == site) {
            log_change(heap->log, site, -(int64_t)at->size, -1);
            *at = (struct heap_object){at->class, at->flags, .type = at->type};
        }
    }
}

uint32_t heap_globals(struct mock_heap *heap)
{
    return heap_add(heap, (struct heap_object){CLASS_GLOBALS, OBJECT_ROOT, "dict", .label = "__main__"});
}

uint32_t heap_python(struct mock_heap *heap, const char *type, uint32_t site)
{
    return counted(heap, CLASS_PYTHON, type, site);
}

struct container heap_container(struct mock_heap *heap, const char *type)
{
    struct container container = {heap_python(heap, type, 0),
                                  heap_add(heap, (struct heap_object){CLASS_PYTHON_BUFFER, .size = SMALL})};
    heap_point(heap, container.object, container.store);
    return container;
}

void heap_append(struct mock_heap *heap, struct container container, uint32_t item, uint32_t site)
{
    heap_link(heap, container.object, item, LINK_REFERENCE, NULL);
    heap->objects.items[container.object].length++;
    heap->objects.items[container.store].site = site;
    heap->objects.items[container.store].birth = heap->log->samples;
}

struct tensor heap_tensor(struct mock_heap *heap, uint32_t site, uint64_t bytes)
{
    struct tensor tensor = {.python = heap_python(heap, "torch.Tensor", 0)};
    tensor.impl = counted(heap, CLASS_TENSOR, "N3c1010TensorImplE", 0);
    tensor.meta = heap_add(
        heap, (struct heap_object){CLASS_META, .type = "N5torch8autograd12AutogradMetaE", .size = SMALL});
    tensor.storage = counted(heap, CLASS_STORAGE, "N3c1011StorageImplE", 0);
    tensor.data = heap_add(heap, (struct heap_object){CLASS_DATA, .site = site, .size = bytes});
    heap->objects.items[tensor.impl].elements = bytes / sizeof(float);
    heap_link(heap, tensor.python, tensor.impl, LINK_TWIN, NULL);
    heap_point(heap, tensor.impl, tensor.meta);
    heap_point(heap, tensor.impl, tensor.storage);
    heap_point(heap, tensor.storage, tensor.data);
    return tensor;
}

uint32_t heap_node(struct mock_heap *heap, const char *name, uint32_t site)
{
    const char *type = pool_format(heap->log->encoder.pool, "N5torch8autograd%zu%sE", strlen(name), name);
    return counted(heap, CLASS_NODE, type, site);
}

uint32_t heap_hook(struct mock_heap *heap, uint32_t node, uint32_t site)
{
    uint32_t hook =
        heap_add(heap, (struct heap_object){CLASS_HOOK, .type = "N5torch8autograd18PyFunctionPostHookE",
                                            .site = site, .size = SMALL});
    uint32_t hooks = heap_python(heap, "dict", 0);
    uint32_t function = heap_python(heap, "function", 0);
    heap_point(heap, node, hook);
    heap_point(heap, hook, hooks);
    heap_link(heap, hooks, function, LINK_ITEM, "0");
    return function;
}

uint32_t heap_ctx(struct mock_heap *heap, uint32_t node)
{
    uint32_t ctx = heap_python(heap, "SquareBackward", 0);
    heap_link(heap, ctx, node, LINK_TWIN, NULL);
    return ctx;
}

struct writer {
    struct encoder strings, rest; // every string must come before its use
    struct map numbers;
};

static void put_interned(struct writer *writer, const char *text)
{
    size_t known = writer->numbers.count;
    uint32_t number = text ? 1 + map_number(writer->strings.pool, &writer->numbers, hash_string(0, text)) : 0;
    if (number > known) {
        put_string(&writer->strings, text);
        end_record(&writer->strings, RECORD_STRING);
    }
    put_number(&writer->rest, number);
}

static void put_object(struct writer *writer, const struct heap_object *object)
{
    struct encoder *out = &writer->rest;
    put_number(out, object->class);
    put_number(out, object->flags | (object->label ? OBJECT_LABELLED : 0) |
                        (object->length ? OBJECT_SIZED : 0) | (object->elements ? OBJECT_SHAPED : 0) |
                        (object->count ? OBJECT_SUMMARY : 0));
    put_interned(writer, object->type);
    put_number(out, object->site);
    put_number(out, object->size);
    put_number(out, object->birth);
    put_number(out, object->unexplained);
    if (object->count)
        put_number(out, object->count);
    if (object->label)
        put_interned(writer, object->label);
    if (object->length) {
        put_number(out, object->length);
        put_number(out, object->most);
    }
    const uint64_t shape[] = {FLOAT32, 0, 1, object->elements};
    for (size_t i = 0; object->elements && i < COUNT_OF(shape); i++)
        put_number(out, shape[i]);
}

static int by_ends(const void *a, const void *b)
{
    const struct heap_edge *first = a;
    const struct heap_edge *second = b;
    return first->from != second->from ? DESCENDING(second->from, first->from)
                                       : DESCENDING(second->to, first->to);
}

static void end_if_due(struct encoder *out, enum record_type type, bool last)
{
    if (last || out->payload.count > RECORD_MAX_PAYLOAD / 2)
        end_record(out, type);
}

struct bytes heap_file(const struct mock_heap *heap)
{
    struct pool *pool = heap->log->encoder.pool;
    struct writer writer = {.strings = {.pool = pool}, .rest = {.pool = pool}};
    for (size_t i = 0; i < heap->objects.count; i++) {
        put_object(&writer, &heap->objects.items[i]);
        end_if_due(&writer.rest, RECORD_OBJECTS, i + 1 == heap->objects.count);
    }
    LIST_SORT(heap->edges, by_ends);
    for (size_t i = 0; i < heap->edges.count; i++) {
        const struct heap_edge *edge = &heap->edges.items[i];
        put_signed(&writer.rest, edge->from - (i ? edge[-1].from : 0));
        put_signed(&writer.rest, (int64_t)edge->to - edge->from);
        put_number(&writer.rest, edge->link);
        put_interned(&writer, edge->name);
        end_if_due(&writer.rest, RECORD_EDGES, i + 1 == heap->edges.count);
    }
    put_number(&writer.rest, heap->objects.count);
    put_number(&writer.rest, heap->edges.count);
    end_record(&writer.rest, RECORD_END);
    for (size_t i = 0; i < writer.rest.records.count; i++)
        LIST_ADD(pool, writer.strings.records, writer.rest.records.items[i]);
    return encoder_file(&writer.strings, SNAPSHOT_MAGIC, 0, 0);
}
