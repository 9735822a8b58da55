// Reads the files of schemas/trace_format.h. Nothing in them is trusted: a bad read gives 0 and sets
// `failed`.
#pragma once

#include "analyzer/base/file.h"
#include "schemas/trace_format.h"

struct decoder {
    const uint8_t *at, *end;
    bool failed;
};

// Beyond any real size or count, yet small enough for sums of many not to overflow.
#define LARGEST_AMOUNT ((uint64_t)1 << 47)

static inline uint64_t decode_number(struct decoder *decoder)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && decoder->at < decoder->end; shift += 7) {
        uint8_t byte = *decoder->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    decoder->failed = true;
    return 0;
}

static inline uint64_t decode_below(struct decoder *decoder, uint64_t limit)
{
    uint64_t number = decode_number(decoder);
    decoder->failed |= number >= limit;
    return number < limit ? number : 0;
}

static inline int64_t decode_signed(struct decoder *decoder)
{
    uint64_t number = decode_below(decoder, 2 * LARGEST_AMOUNT);
    return (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
}

struct bytes decode_bytes(struct decoder *decoder);
const char *decode_string(struct decoder *decoder, struct pool *pool);

enum header_state { HEADER_GOOD, HEADER_FOREIGN, HEADER_UNKNOWN_VERSION };

// Sets `records` to those that the header vouches for. It has `failed` already if the file is cut short or
// the header is damaged, though the records that are there can still be read.
enum header_state decode_header(struct bytes file, const char *magic, struct file_header *header,
                                struct decoder *records);

// Gives the next record's type and payload, or 0 at the end. A damaged record is the end, and sets `failed`.
enum record_type decode_record(struct decoder *records, struct decoder *payload);

// Reads a log or a snapshot, up to the length in its header.
struct bytes decode_read_file(struct pool *pool, const char *path);
