#include "analyzer/json/flame.h"

#include "analyzer/base/text.h"
#include "analyzer/findings/finding.h"
#include "analyzer/peak/purposes.h"

#include <stdlib.h>

enum { LEAST_SHARE = 1000, MOST_BOXES = 600, DEEPEST = 64 }; // one part in so many of the whole

struct box {
    uint32_t number, parent, depth;
    const char *name, *file;
    int line;
    double bytes;
    LIST(struct box *) children;
};

struct flame {
    struct pool pool;
    struct study *study;
    struct map numbers;
    LIST(struct box *) boxes;
};

static struct box *box_in(struct flame *flame, struct box *parent, struct place place)
{
    if (parent->depth == DEEPEST)
        return parent;
    uint64_t key = hash_string(hash_string(hash_mix(hash_mix(1, parent->number), place.line), place.file),
                               place.function);
    uint32_t number = map_number(&flame->pool, &flame->numbers, key);
    if (number < flame->boxes.count)
        return flame->boxes.items[number];
    struct box *box = POOL_NEW(&flame->pool, struct box, 1);
    *box = (struct box){number + 1,     parent->number, parent->depth + 1,
                        place.function, place.file,     .line = place.line};
    LIST_ADD(&flame->pool, flame->boxes, box);
    LIST_ADD(&flame->pool, parent->children, box);
    return box;
}

// Of PyTorch's own frames, only those that a reader would know a layer or a phase by.
static bool is_plumbing(const struct process *process, const struct stack *frame)
{
    const char *name = process->functions.items[frame->code].name;
    return frame_is_platform(process, frame) && !text_is(name, "forward") && !text_is(name, "step") &&
           !text_is(name, "__init__");
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the depth of a stack
static struct box *box_of(struct flame *flame, struct box *root, uint32_t stack)
{
    const struct process *process = flame->study->process;
    const struct stack *frame = &process->stacks.items[stack];
    if (!stack)
        return root;
    struct box *outer = box_of(flame, root, frame->parent);
    if (frame->kind >= FRAME_IMPORT)
        return box_in(flame, outer,
                      (struct place){.function = frame->kind == FRAME_IMPORT ? "<import>" : "<start-up>"});
    if (frame->kind == FRAME_PYTHON) {
        const struct function *function = &process->functions.items[frame->code];
        return is_plumbing(process, frame) ? outer
                                           : box_in(flame, outer,
                                                    (struct place){.file = function->file,
                                                                   .function = function->name,
                                                                   .line = (int)frame->place});
    }
    bool is_user = false;
    return stack_is_users(process, stack)
               ? box_in(flame, outer, place_of_stack(&flame->study->places, stack, &is_user))
               : outer;
}

static int by_bytes(const void *a, const void *b)
{
    const struct box *first = *(struct box *const *)a;
    const struct box *second = *(struct box *const *)b;
    int order = DESCENDING(first->bytes, second->bytes);
    return order ? order : DESCENDING(second->number, first->number);
}

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST
static void add_boxes(json_t *list, struct box *parent, double least)
{
    LIST_SORT(parent->children, by_bytes);
    for (size_t i = 0; i < parent->children.count && parent->children.items[i]->bytes > least; i++) {
        struct box *box = parent->children.items[i];
        json_array_append_new(list, json_pack("[i o o o o]", box->depth - 1, amount_json(box->bytes),
                                              json_text(box->name), json_text(box->file),
                                              box->line ? json_integer(box->line) : json_null()));
        add_boxes(list, box, least);
    }
}

json_t *flame_json(struct study *study, const double *bytes)
{
    const struct process *process = study->process;
    struct flame flame = {.study = study};
    struct box root = {0};
    for (size_t site = 1; site < process->sites.count; site++)
        root.bytes += bytes[site];
    // Naming a native frame is slow, so crumbs go unnamed.
    for (size_t site = 1; site < process->sites.count; site++) {
        if (bytes[site] <= 0)
            continue;
        bool is_crumb = !process_runs_python(process) && LEAST_SHARE * bytes[site] < root.bytes;
        struct box *box = is_crumb ? &root : box_of(&flame, &root, process->sites.items[site].stack);
        if (box == &root)
            box = box_in(&flame, &root, (struct place){.function = "<elsewhere>"});
        for (; box; box = box->parent ? flame.boxes.items[box->parent - 1] : NULL)
            box->bytes += bytes[site];
    }
    LIST_SORT(flame.boxes, by_bytes);
    double least = flame.boxes.count > MOST_BOXES ? flame.boxes.items[MOST_BOXES]->bytes : 0;
    json_t *list = json_array();
    add_boxes(list, &root, least > root.bytes / LEAST_SHARE ? least : root.bytes / LEAST_SHARE);
    pool_release(&flame.pool);
    return list;
}
