// Wraps the watched functions for code that is linked against the driver or CUPTI.
//
// Exporting their names would be simpler, but the loader binds by name alone: it would also give us every
// variable and every unrelated function of that name. So the loader binds as it does untraced, and only the
// slots that lead to NVIDIA's libraries are changed.
#pragma once

#include <link.h>

// For an object that has been relocated.
void links_wrap(const struct link_map *object);
