// A patched or unforeseen interpreter must get a warning, not a wrong answer.
#pragma once

#include "preload/python/runtime.h"

// Whether the sizes and members that the interpreter's static types declare agree with the layout.
bool layout_fits(const struct py_layout *layout, const struct link_map *interpreter);
