// The snapshot file: records through a buffer, and strings numbered as they are first used.
#pragma once

#include "preload/core/encode.h"

void output_start(int fd);
void output_record(struct encoder *encoder, enum record_type type);

// 0 for null.
uint32_t output_string(const char *string);

// False if anything failed to be written.
bool output_finish(void);
