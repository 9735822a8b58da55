// What becomes of blocks that have outlived the sample they were born in. A generation is one site's blocks
// of one birth. All of these need the log's lock.
#pragma once

#include <stdint.h>

// `run` is how many of its statement's have begun since the last sample.
void generations_note_death(uint32_t site, uint32_t birth, uint64_t bytes, uint32_t run);

// For a death that Python's collector brought about, as well.
void generations_note_collected(uint32_t site, uint32_t birth, uint64_t bytes);

// `reader` is a stack, or 0. The first one in each sample is kept.
void generations_note_read(uint32_t site, uint32_t birth, uint64_t bytes, uint32_t reader);

// Logs what has been noted, which belongs to the next sample.
void generations_log(void);

void generations_reset(void);
