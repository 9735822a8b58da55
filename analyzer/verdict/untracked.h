// Judges the growth of resident memory that no event explains.
#pragma once

#include "analyzer/resident/causes.h"
#include "analyzer/resident/growth.h"
#include "analyzer/verdict/judge.h"
#include "analyzer/verdict/table.h"

struct untracked {
    struct resident_growth growth;
    struct surplus surplus;
};

struct untracked untracked_measure(const struct study *study);

// Charges a library's own allocator to the holder that gains at the same pace, and returns its index; or
// `count` if there is none. It must then be measured again.
size_t untracked_charge(struct study *study, const struct untracked *untracked, struct finding *findings,
                        const struct measures *measures, size_t count);

// Publishes what was not charged to a holder. Call once the other findings are published.
void untracked_publish(struct study *study, const struct untracked *untracked, struct judgement *judgement);

// A finding for the container that this process's forked children copy, or null.
json_t *untracked_copied_holder(struct study *study);

// Multiplies a finding's bytes.
void finding_scale(struct finding *finding, double factor);
