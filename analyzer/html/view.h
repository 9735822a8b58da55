// What the page shows of a report: one entry for each cause, the processes that matter most, and totals of
// the whole, so that the page can say what was left out.
//
//   version, warnings[], and the traced command's command[], ended and exit_code
//   totals       processes (all, by verdict, incomplete, out_of_memory) and causes (leaks, minor, pinned)
//   causes[]     kind, the finding to draw and whom it is shown_for; how many findings there are, their
//                total_bytes, who has them, and differences[] among them
//   processes[]  as in the report, with shares[]: each finding's id, device, timeline and index in causes
#pragma once

#include <jansson.h>

struct view_limits {
    size_t processes;
    size_t causes; // of each kind
    size_t items;  // of any other list
    size_t text;   // bytes of any string
};

json_t *view_build(const json_t *report, const struct view_limits *limits);
