#include "preload/python/submodules.h"

#include "preload/core/peek.h"

// The same in 3.10 to 3.15.
enum { TYPE_NAME = 24, TYPE_FLAGS = 168, TYPE_DICT_OFFSET = 288 };
enum { MANAGED_DICT = -24, FREE_THREADED_MANAGED_DICT = -8 };
enum { HAS_MANAGED_DICT = 1 << 4, IS_DICT = 1 << 29 };
enum { DICT_KEYS = 32, DICT_VALUES = 40, MOST_ENTRIES = 1 << 16 };

static uintptr_t field_of(int memory, uintptr_t object, size_t offset)
{
    return word_at(memory, object + python.shift + offset);
}

static uintptr_t flags_of(int memory, uintptr_t object)
{
    return field_of(memory, field_of(memory, object, PY_TYPE), TYPE_FLAGS);
}

void submodules_class(int memory, uintptr_t module, char name[LONGEST_LABEL])
{
    peek(memory, field_of(memory, field_of(memory, module, PY_TYPE), TYPE_NAME), name, LONGEST_LABEL);
    name[LONGEST_LABEL - 1] = 0;
}

// Decodes a copy, which only a string that has its characters inline can be.
static void read_string(int memory, uintptr_t string, char name[LONGEST_LABEL])
{
    enum { COMPACT = 8, HEAD = 72, MOST_CHARACTERS = 64 };
    const struct py_layout *layout = python.layout;
    uint64_t copy[(HEAD + 4 * MOST_CHARACTERS) / 8];
    peek(memory, string, copy, sizeof copy);
    name[0] = 0;
    if (!(FIELD(uint32_t, copy, layout->header + 16) >> layout->string_kind_bit & COMPACT))
        return;
    if (FIELD(size_t, copy, layout->header) > MOST_CHARACTERS)
        FIELD(size_t, copy, layout->header) = MOST_CHARACTERS;
    python_string((const py_object *)copy, name, LONGEST_LABEL);
}

static struct submodules items_by_keys(int memory, uintptr_t keys, uintptr_t values)
{
    struct submodules walk = {.memory = memory};
    int minor = python.layout->minor;
    uint64_t head[5];
    peek(memory, keys, head, sizeof head);
    if (minor == 10) {
        size_t slots = head[1];
        walk.entries = keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4);
        walk.count = head[4];
        walk.entry_size = 24;
    } else {
        walk.entries = keys + 32 + ((size_t)1 << (head[1] >> 8 & 31));
        walk.count = head[3];
        walk.entry_size = head[1] >> 16 & 0xff ? 16 : 24; // string keys need no hash
    }
    walk.values = values + (values && minor >= 13 ? 8 : 0);
    walk.count = walk.count <= MOST_ENTRIES ? walk.count : 0;
    return walk;
}

struct submodules submodules_items(int memory, uintptr_t dict)
{
    return flags_of(memory, dict) & IS_DICT
               ? items_by_keys(memory, field_of(memory, dict, DICT_KEYS), field_of(memory, dict, DICT_VALUES))
               : (struct submodules){0};
}

uintptr_t submodules_next(struct submodules *walk, char name[LONGEST_LABEL])
{
    while (walk->next < walk->count) {
        uintptr_t entry[2]; // key, value
        size_t index = walk->next++;
        peek(walk->memory, walk->entries + (index + 1) * walk->entry_size - sizeof entry, entry,
             sizeof entry);
        uintptr_t value = walk->values ? word_at(walk->memory, walk->values + 8 * index) : entry[1];
        if (value && entry[0]) {
            read_string(walk->memory, entry[0], name);
            return value;
        }
    }
    return 0;
}

// nn.Module uses `self.__dict__` to add a submodule, so one that has any has a real dict.
static uintptr_t dict_of(int memory, uintptr_t object)
{
    uintptr_t type = field_of(memory, object, PY_TYPE);
    bool is_managed = python.layout->minor > 10 && field_of(memory, type, TYPE_FLAGS) & HAS_MANAGED_DICT;
    intptr_t offset = !is_managed                    ? (intptr_t)field_of(memory, type, TYPE_DICT_OFFSET)
                      : python.layout->free_threaded ? FREE_THREADED_MANAGED_DICT
                                                     : MANAGED_DICT;
    uintptr_t dict = is_managed || offset > 0 ? word_at(memory, object + offset) : 0;
    return dict & 1 ? 0 : dict;
}

// A class has the keys that its instances share three words after its name, whose place varies.
static uintptr_t shared_keys(int memory, uintptr_t type)
{
    enum { SEARCH_FROM = 800, KEYS_AFTER_NAME = 3 };
    uintptr_t words[24], name = field_of(memory, type, TYPE_NAME) - python.layout->ascii_data;
    peek(memory, type + python.shift + SEARCH_FROM, words, sizeof words);
    for (size_t i = 0; i + KEYS_AFTER_NAME < COUNT_OF(words); i++)
        if (words[i] == name)
            return words[i + KEYS_AFTER_NAME];
    return 0;
}

// From 3.11 on an instance has only an array of values, until its dict is asked for.
struct submodules submodules_attributes(int memory, uintptr_t object)
{
    enum { VALUES_IN_3_11 = -32, INLINE_VALUES = 16, HAS_INLINE_VALUES = 1 << 2 };
    uintptr_t dict = dict_of(memory, object), flags = flags_of(memory, object);
    int minor = python.layout->minor;
    if (dict || minor == 10 || !(flags & HAS_MANAGED_DICT))
        return submodules_items(memory, dict);
    uintptr_t values = minor == 11   ? word_at(memory, object + VALUES_IN_3_11)
                       : minor == 12 ? (word_at(memory, object + MANAGED_DICT) + 1) & ~(uintptr_t)1
                       : flags & HAS_INLINE_VALUES ? object + python.shift + INLINE_VALUES
                                                   : 0;
    return values ? items_by_keys(memory, shared_keys(memory, field_of(memory, object, PY_TYPE)), values)
                  : (struct submodules){0};
}

struct submodules submodules_table(int memory, uintptr_t module, const char *table)
{
    char name[LONGEST_LABEL];
    struct submodules attributes = submodules_attributes(memory, module);
    for (uintptr_t value = 0; (value = submodules_next(&attributes, name));)
        if (!strcmp(name, table))
            return submodules_items(memory, value);
    return (struct submodules){0};
}

// From the object to its TensorImpl, its StorageImpl and its data. Each is the first word after a header that
// is neither a flag nor a count.
uintptr_t submodules_tensor_data(int memory, uintptr_t tensor)
{
    tensor += python.shift;
    for (int hop = 0; hop < 3; hop++) {
        uintptr_t words[4];
        peek(memory, tensor, words, sizeof words);
        tensor = words[2] % 8 || words[2] < SMALL_PAGE ? words[3] : words[2];
    }
    return tensor;
}
