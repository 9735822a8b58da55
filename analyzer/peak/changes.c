#include "analyzer/peak/changes.h"

#include "analyzer/base/text.h"

#include <inttypes.h>

struct change *change_for(const struct peak_replay *replay, struct change_table *table, uint64_t key)
{
    uint32_t number = map_number(replay->pool, &table->numbers, key);
    if (number == table->all.count)
        LIST_ADD(replay->pool, table->all, (struct change){0});
    return &table->all.items[number];
}

void changes_take(const struct peak_replay *replay, changes *list, const struct change_table *table)
{
    for (size_t i = 0; i < table->all.count; i++)
        if (table->all.items[i].edits.count && table->all.items[i].advice)
            LIST_ADD(replay->pool, *list, table->all.items[i]);
}

struct place change_place(const struct peak_replay *replay, uint32_t stack)
{
    struct place place = place_of_statement(replay->heap->places, stack);
    return place_is_known(place) ? place : place_of_frame(replay->heap->places, stack);
}

const char *place_words(const struct peak_replay *replay, struct place place)
{
    return place.file ? pool_format(replay->pool, "%s:%d", file_name_of(place.file), place.line)
                      : "an unknown line";
}

const char *block_shape_words(const struct peak_replay *replay, uint32_t block)
{
    const struct shape *shape = &replay->windows->shapes.items[replay->windows->blocks.items[block].shape];
    const char *sizes = "";
    for (uint32_t i = 0; i < shape->dimensions; i++)
        sizes = pool_format(replay->pool, "%s%s%" PRIu64, sizes, i ? ", " : "", shape->sizes[i]);
    return shape->dtype ? pool_format(replay->pool, "[%s]", sizes) : NULL;
}

const struct known_setting *setting_for(const struct peak_replay *replay, enum effect effect, uint32_t stack)
{
    for (const struct known_setting *row = KNOWN_SETTINGS; row->made_in; row++)
        if (row->effect == effect && stack_find(replay->usages->process, stack, row->made_in))
            return row;
    return NULL;
}
