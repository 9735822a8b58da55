#include "analyzer/report/pickle.h"

#include "analyzer/base/map.h"

#include <string.h>

enum opcode {
    PROTO = 0x80,
    STOP = '.',
    MARK = '(',
    NONE = 'N',
    BININT1 = 'K',
    LONG1 = 0x8a,
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPENDS = 'e',
    EMPTY_DICT = '}',
    SETITEMS = 'u',
    LONG_BINPUT = 'r',
    LONG_BINGET = 'j'
};

enum { PROTOCOL = 2, BATCH = 1000 }; // the viewer passes a batch as the arguments of one call

struct pickler {
    FILE *out;
    struct pool pool;
    struct map memo;
};

static void put(struct pickler *pickler, enum opcode opcode, uint64_t number, int bytes)
{
    putc((int)opcode, pickler->out);
    for (int i = 0; i < bytes; i++)
        putc((int)(number >> 8 * i & 0xff), pickler->out);
}

// If it has been written before, refers to that.
static bool recall(struct pickler *pickler, uint64_t key)
{
    if (!map_has(&pickler->memo, key))
        return false;
    put(pickler, LONG_BINGET, map_number(&pickler->pool, &pickler->memo, key), 4);
    return true;
}

static void remember(struct pickler *pickler, uint64_t key)
{
    put(pickler, LONG_BINPUT, map_number(&pickler->pool, &pickler->memo, key), 4);
}

static void write_string(struct pickler *pickler, const char *text)
{
    if (recall(pickler, hash_string(1, text)))
        return;
    put(pickler, BINUNICODE, strlen(text), 4);
    fputs(text, pickler->out);
    remember(pickler, hash_string(1, text));
}

static void write_integer(struct pickler *pickler, json_int_t number)
{
    if (number >= 0 && number <= UINT8_MAX) {
        put(pickler, BININT1, (uint64_t)number, 1);
    } else {
        put(pickler, LONG1, 0, 0);
        put(pickler, sizeof number, (uint64_t)number, sizeof number);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the document
static void write_value(struct pickler *pickler, const json_t *value)
{
    if (json_is_string(value)) {
        write_string(pickler, json_string_value(value));
    } else if (json_is_integer(value)) {
        write_integer(pickler, json_integer_value(value));
    } else if (!json_is_array(value) && !json_is_object(value)) {
        put(pickler, NONE, 0, 0);
    } else if (!recall(pickler, (uintptr_t)value)) {
        put(pickler, json_is_array(value) ? EMPTY_LIST : EMPTY_DICT, 0, 0);
        if (value->refcount > 1)
            remember(pickler, (uintptr_t)value);
        for (size_t i = 0, count = json_array_size(value); i < count;) {
            put(pickler, MARK, 0, 0);
            for (size_t end = i + BATCH; i < count && i < end; i++)
                write_value(pickler, json_array_get(value, i));
            put(pickler, APPENDS, 0, 0);
        }
        if (!json_is_object(value))
            return;
        put(pickler, MARK, 0, 0);
        for (void *at = json_object_iter((json_t *)value); at;
             at = json_object_iter_next((json_t *)value, at)) {
            write_string(pickler, json_object_iter_key(at));
            write_value(pickler, json_object_iter_value(at));
        }
        put(pickler, SETITEMS, 0, 0);
    }
}

void pickle_write(FILE *out, const json_t *document)
{
    struct pickler pickler = {.out = out};
    put(&pickler, PROTO, PROTOCOL, 1);
    write_value(&pickler, document);
    put(&pickler, STOP, 0, 0);
    pool_release(&pickler.pool);
}
