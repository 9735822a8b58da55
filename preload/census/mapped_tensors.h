// Private mappings of files that PyTorch made, as for from_pretrained. They count as tensor data, but take
// memory only where they were read, and the kernel can drop those pages again unless they were written.
#pragma once

#include "preload/blocks/regions.h"
#include "preload/core/ranges.h"

// These write RECORD_MAPPED_TENSORS. They need the regions' lock, and take the log's.
void mapped_tensors_note_start(struct block block);
void mapped_tensors_note_all(void);

// Likewise, before a range is unmapped. True if it has logged that much of it was never read.
bool mapped_tensors_note_end(struct range range);

void mapped_tensors_after_fork(void);
