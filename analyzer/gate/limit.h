// The value of --max-growth, as people type it: 64k, "1 MB", 1.5MiB/step, 1MiB/min.
#pragma once

#include "analyzer/report/phrase.h"

#include <stdbool.h>

enum limit_kind { LIMIT_DEFAULT, LIMIT_PER_STEP, LIMIT_PER_MINUTE };

struct limit {
    enum limit_kind kind;
    double bytes;
};

// k, M, G and KiB, MiB, GiB are powers of 1024; kB, MB, GB are powers of 1000. Case does not matter.
// On failure, `error` says what is wrong with `text`.
bool limit_parse(const char *text, struct limit *limit, struct phrase *error);

// The same for a size that is no rate.
bool size_parse(const char *text, double *bytes, struct phrase *error);

// "10%" as 0.1.
bool percentage_parse(const char *text, double *share, struct phrase *error);

// "64 KiB a step".
struct phrase limit_phrase(const struct limit *limit);
