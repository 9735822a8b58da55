#include "tests/unit/support/encoder.h"

void put_number(struct encoder *encoder, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        LIST_ADD(encoder->pool, encoder->payload, (uint8_t)(number | 0x80));
    LIST_ADD(encoder->pool, encoder->payload, (uint8_t)number);
}

void put_signed(struct encoder *encoder, int64_t number)
{
    put_number(encoder, number < 0 ? 2 * (uint64_t)-number - 1 : 2 * (uint64_t)number);
}

void put_string(struct encoder *encoder, const char *text)
{
    put_number(encoder, strlen(text));
    for (; *text; text++)
        LIST_ADD(encoder->pool, encoder->payload, (uint8_t)*text);
}

static void append(struct encoder *encoder, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        LIST_ADD(encoder->pool, encoder->records, ((const uint8_t *)bytes)[i]);
}

void end_record(struct encoder *encoder, unsigned type)
{
    uint32_t header[2] = {type | (uint32_t)encoder->payload.count << 8};
    header[1] = record_checksum(header[0], encoder->payload.items);
    uint8_t bytes[sizeof header];
    memcpy(bytes, header, sizeof header);
    append(encoder, bytes, sizeof bytes);
    append(encoder, encoder->payload.items, encoder->payload.count);
    encoder->payload.count = 0;
}

struct bytes encoder_file(const struct encoder *encoder, const char *magic, uint64_t ending, uint64_t losses)
{
    size_t size = sizeof(struct file_header) + encoder->records.count;
    struct file_header header = {.version = TRACE_VERSION,
                                 .length = seal((int64_t)size, 0),
                                 .ending = seal((int64_t)ending, 0),
                                 .losses = seal((int64_t)losses, 0)};
    memcpy(header.magic, magic, sizeof header.magic);
    uint8_t *file = POOL_NEW(encoder->pool, uint8_t, size + 1);
    memcpy(file, &header, sizeof header);
    if (encoder->records.count)
        memcpy(file + sizeof header, encoder->records.items, encoder->records.count);
    return (struct bytes){file, size};
}
