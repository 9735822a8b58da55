// Writes the files of schemas/trace_format.h. It shares no code with the recorder, so that it checks the
// format.
#pragma once

#include "analyzer/trace/decode.h"

struct encoder {
    struct pool *pool;
    LIST(uint8_t) records;
    LIST(uint8_t) payload; // of the record being made
};

void put_number(struct encoder *encoder, uint64_t number);
void put_signed(struct encoder *encoder, int64_t number);
void put_string(struct encoder *encoder, const char *text);

// Makes a record of what was put since the last.
void end_record(struct encoder *encoder, unsigned type);

// The header and the records so far, in memory that the caller may damage.
struct bytes encoder_file(const struct encoder *encoder, const char *magic, uint64_t ending, uint64_t losses);
