// Shares out the rises of some strands among those who hold their memory in one snapshot.
#pragma once

#include "analyzer/diagnosis/departed.h"
#include "analyzer/diagnosis/finding.h"

// Adds the findings, and leaves in `growth` only what they do not explain. A strand stays wanted if that is
// anything.
void attribution_make(struct findings *findings, struct scene *scene, struct unexplained *growth, int device);
