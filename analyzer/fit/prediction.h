// Replays the windows of the largest run, with each block as large as it would be at another size.
#pragma once

#include "analyzer/fit/scaling.h"

struct predictor {
    const struct run *run;
    struct scaling scaling;
    double unseen; // what the run's own peak has beyond its replay
};

struct prediction {
    double bytes, least, most;
    uint32_t time; // of the windows' event at which it is reached
};

struct predictor predictor_make(struct pool *pool, struct run *runs, size_t count);
struct prediction predict(const struct predictor *predictor, double size);

// Adds what each site holds at a prediction's peak to `bytes`, and how unsure that is to `doubt`.
void prediction_by_site(const struct predictor *predictor, double size, double *bytes, double *doubt);
