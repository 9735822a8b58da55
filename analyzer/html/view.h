// What the page shows of a report: one entry for each cause, the processes that matter most, and totals of
// the whole, so that the page can say what was left out.
//
//   version, warnings[], and the traced command's command[], host, ended and exit_code
//   totals       of processes (all, by verdict, incomplete, out_of_memory) and causes (leaks, minor, pinned)
//   causes[]     `kind` (leaks, minor or pinned), its first `finding` and that one's `pid` and `rank`, how
//   many
//                `processes` have it, their `ranks`, and their `total_bytes`
//   processes[]  as in the report, with `shares[]`: the `kind`, `id`, `device` and `timeline` of each finding
#pragma once

#include <jansson.h>

struct view_limits {
    size_t processes;
    size_t causes; // of each kind
    size_t items;  // of any other list
    size_t text;   // bytes of any string
};

json_t *view_build(const json_t *report, const struct view_limits *limits);
