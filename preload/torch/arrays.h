// NumPy has no callback for its operations. But it joins and stacks arrays with memmove and memcpy,
// so its own calls of those show that an array is read.
#pragma once

#include <link.h>

// Call for each object, once it has been relocated.
void arrays_watch_copies(const struct link_map *object);
