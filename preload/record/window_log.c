#include "preload/record/window_log.h"

#include "preload/core/log.h"
#include "preload/core/settings.h"
#include "preload/core/table.h"

enum { LONGEST_TEXT = 200, LONGEST_EVENT = 256, SHARE_OF_TRACE = 64, MOST_BYTES = 8 << 20 };

static struct encoder events;
static struct {
    struct table numbers; // by hash and event
    uint32_t texts, shapes;
    int64_t bytes;
    bool is_full;
} logged;

void window_log_start(void)
{
    logged = (__typeof__(logged)){0};
    if (events.length) // a short process never touches this page
        events.length = 0;
}

bool window_log_is_full(void)
{
    return LOAD(logged.is_full);
}

// Windows must never be why a trace is incomplete, so they leave the last of the room to others.
void window_log_flush(void)
{
    if (!events.length)
        return;
    logged.bytes += (int64_t)events.length;
    if (!logged.is_full) {
        bool fits = logged.bytes < MOST_BYTES && logged.bytes < settings.max_size / SHARE_OF_TRACE &&
                    log_has_spare_room();
        log_record.length = fits ? events.length : 0;
        memcpy(log_record.payload, events.payload, log_record.length);
        STORE(logged.is_full, !log_append(RECORD_WINDOW) || !fits);
    }
    events.length = 0;
}

void window_log_numbers(enum window_event event, const uint64_t *numbers, size_t count)
{
    if (encode_room(&events) < LONGEST_EVENT)
        window_log_flush();
    encode_number(&events, event);
    for (size_t i = 0; i < count; i++)
        encode_number(&events, numbers[i]);
}

static uint32_t define(enum window_event event, uint64_t hash, uint32_t *count)
{
    return table_put(&logged.numbers, hash, event, (void *)(uintptr_t)(*count + 1)) ? ++*count : 0;
}

uint32_t window_log_text(const char *text)
{
    size_t length = text ? strnlen(text, LONGEST_TEXT) : 0;
    uint64_t hash = hash_bytes(0, text, length);
    uint32_t number = (uint32_t)(uintptr_t)table_find(&logged.numbers, hash, WINDOW_TEXT);
    if (!number && length && (number = define(WINDOW_TEXT, hash, &logged.texts))) {
        window_log_numbers(WINDOW_TEXT, NULL, 0);
        encode_bytes(&events, text, length);
    }
    return number;
}

uint32_t window_log_shape(const struct shape *shape)
{
    size_t count = 2 + shape->dimensions;
    uint64_t hash = hash_bytes(0, shape, count * sizeof(uint64_t));
    uint32_t number = (uint32_t)(uintptr_t)table_find(&logged.numbers, hash, WINDOW_SHAPE);
    if (!number && shape->dtype && (number = define(WINDOW_SHAPE, hash, &logged.shapes)))
        window_log_numbers(WINDOW_SHAPE, (const uint64_t *)shape, count);
    return number;
}
