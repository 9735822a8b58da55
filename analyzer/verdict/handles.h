// Threads, child processes and descriptors that pile up. They are measured and judged as memory is.
#pragma once

#include "analyzer/verdict/judge.h"

// Call once the piles of memory are published: where one line is to blame for both, that is one finding.
void handles_judge(struct study *study, struct judgement *judgement);
