// The order in which a step makes its objects, whichever steps they are from.
#pragma once

#include "analyzer/diagnosis/scene.h"

// False for two objects of one strand.
bool made_earlier_in_step(const struct scene *scene, const struct object *one, const struct object *other);
