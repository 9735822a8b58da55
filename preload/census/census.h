// Finds out what each resident page is used for. It reads only the kernel's lists and the tracer's own
// tables, never the program's memory. One caller at a time, with no lock held.
#pragma once

#include "preload/blocks/reserves.h"
#include "schemas/trace_format.h"

enum { CENSUS_FILES = 16, CENSUS_SITES = 128 };

struct site_tally {
    struct site_bytes {
        uint32_t site;
        int64_t bytes, of;
    } slots[CENSUS_SITES];
};

struct census {
    int64_t figures[CENSUS_FIGURES];
    int64_t by_owner[RESERVE_OWNERS];
    struct mapped_file {
        char path[160];
        int64_t bytes;
    } files[CENSUS_FILES];     // the largest that hold no code
    struct site_tally copied;  // the parent's sites, by their bytes on copied pages
    struct site_tally touched; // sites of mappings, by their resident bytes `of` all
    struct site_tally touched_files;
};

struct census_request {
    bool shares_with_parent;
    uint32_t parents_first_birth; // older blocks have the site numbers of some earlier ancestor
    int64_t private_bytes;        // about
};

// A census is taken in slices, between which the program runs. Each lasts until the thread's CPU clock is at
// `until`, and the last returns true. Its result is null if the kernel does not list the mappings, and lasts
// until the next census begins.
void census_begin(struct census_request request);
bool census_go_on(int64_t until, struct census **result);

// Closes what an unfinished one has open, also in a forked child.
void census_abandon(void);

// Once it is full, the smallest makes way.
void site_tally_add(struct site_tally *tally, uint32_t site, int64_t bytes, int64_t of);
