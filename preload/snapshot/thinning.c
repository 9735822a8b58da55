#include "preload/snapshot/thinning.h"

#include "preload/snapshot/cpython.h"
#include "preload/snapshot/guard.h"

enum {
    UNTHINNED = 256, // so many of each sort are walked one by one
    RUN = 17,        // prime, so that it does not keep time with the fields of a record
    LARGEST = 1024
};

struct run {
    const struct py_type *type;
    uint32_t seen, length;
    uint32_t full_sort; // of a leader with a whole run behind it
    object_id leader;
};
static ARRAY(struct run) runs; // by sort

static const struct py_type *type_read;

// A buffer may start with a pointer to such a type too, but not with a small number.
static void read_type(uintptr_t address)
{
    prefetch_next_page((const void *)address, 1);
    const struct py_type *type = py_type_of(address);
    bool is_plain = type == cpython.integer || type == cpython.floating || type == cpython.string;
    type_read = is_plain && py_raw_count(address) - 1 < CROWD ? type : NULL;
}

static void end_run(struct run *run)
{
    uint32_t number = run->length == RUN ? run->full_sort : 0;
    if (!number) {
        struct sort sort = *SORT(run->leader);
        sort.followers = run->length - 1;
        number = graph_sort(&sort);
    }
    OBJECT(run->leader)->sort = number;
    run->full_sort = run->length == RUN ? number : run->full_sort;
    run->length = 0;
}

bool thinning_absorbs(uintptr_t address, uint32_t sort)
{
    if (graph.sorts.items[sort].block.size - python.layout->header > LARGEST)
        return false;
    ARRAY_RESERVE(runs, sort + (size_t)1);
    struct run *run = &runs.items[sort];
    if (++run->seen <= UNTHINNED || !guarded(read_type, address) || !type_read)
        return false;
    if (run->length && run->length < RUN && run->type == type_read) {
        run->length++;
        return true;
    }
    if (run->length)
        end_run(run);
    run->type = type_read;
    run->length = 1;
    run->leader = (object_id)graph.objects.count;
    return false;
}

void thinning_finish(void)
{
    for (size_t sort = 0; sort < runs.bytes / sizeof *runs.items; sort++)
        if (runs.items[sort].length)
            end_run(&runs.items[sort]);
    ARRAY_RELEASE(runs);
}
