// Builds one record of schemas/trace_format.h in a buffer.
#pragma once

#include "schemas/trace_format.h"

enum { ENCODE_MAX_STRING = 4096 };

struct encoder {
    size_t length;
    struct record_header header;
    uint8_t payload[RECORD_MAX_PAYLOAD];
};

static inline size_t encode_room(const struct encoder *encoder)
{
    return RECORD_MAX_PAYLOAD - encoder->length;
}

static inline void encode_number(struct encoder *encoder, uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        encoder->payload[encoder->length++] = (uint8_t)(number | 0x80);
    encoder->payload[encoder->length++] = (uint8_t)number;
}

static inline void encode_signed(struct encoder *encoder, int64_t number)
{
    encode_number(encoder, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

static inline void encode_bytes(struct encoder *encoder, const void *bytes, size_t size)
{
    encode_number(encoder, size);
    memcpy(encoder->payload + encoder->length, bytes, size);
    encoder->length += size;
}

static inline void encode_string(struct encoder *encoder, const char *string)
{
    encode_bytes(encoder, string, strnlen(string, ENCODE_MAX_STRING));
}

// Completes the record, which starts at `header`, and returns its size. The encoder is then ready for the
// next.
static inline size_t encode_finish(struct encoder *encoder, enum record_type type)
{
    size_t size = sizeof encoder->header + encoder->length;
    encoder->header.type_and_length = (uint32_t)encoder->length << 8 | type;
    encoder->header.checksum = record_checksum(encoder->header.type_and_length, encoder->payload);
    encoder->length = 0;
    return size;
}
