// What it means that a report has no leak. The text and the page say the same.
#pragma once

#include "analyzer/report/roster.h"

enum absence_kind { ABSENCE_CANNOT_TELL, ABSENCE_SOME_GROWTH, ABSENCE_CLEAN };

struct absence {
    enum absence_kind kind;
    struct phrase cause; // if it cannot tell, why, in a few words
    struct phrase words; // in sentences; empty if the processes' doubts are all there is to say
};

struct absence absence_weigh(const json_t *report, const struct roster *roster);

// Its value in the vocabulary.
const char *absence_name(enum absence_kind kind);

// A new array of {kind, message}: the processes' doubts as sentences, one for all that share a doubt.
json_t *absence_doubts(const struct roster *roster);

// Why a run of `steps` steps, which may be none, has no verdict, and how to get one.
struct phrase absence_of_repeats(long long steps);
