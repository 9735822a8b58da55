// The log's records of peaks and of resident memory.
#pragma once

#include "analyzer/trace/process.h"

// Empty when zero.
struct memory_reader {
    LIST(struct peak_change) pending;
};

// Ignores a record of any other type.
void memory_read_record(struct memory_reader *reader, struct process *process, enum record_type type,
                        struct decoder *in);
