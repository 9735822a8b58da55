// What a test of the analysis starts from: one process's log and heap, and an empty trace directory.
#pragma once

#include "analyzer/analysis/study.h"
#include "analyzer/graph/ownership.h"
#include "tests/unit/support/heap.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { KIB = 1024, MIB = 1 << 20, FIXTURE_PID = 100 };

struct fixture {
    struct pool pool;
    const char *directory;
    struct log log;
    struct mock_heap heap;
    uint64_t source; // the hash of train.py's text, if it has been given one
    struct analysis_options options;
    char error[ANALYSIS_ERROR_SIZE];
    struct process process;
    struct study study;
    json_t *documents; // owns those that were handed out
};

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_set_up, fixture_tear_down)

// Forgets the log and the heap, and empties the directory.
void fixture_restart(struct fixture *fixture, struct identity identity);

// Call before making sites.
void fixture_source(struct fixture *fixture, const char *text);

// A host site at a line of main() in train.py.
uint32_t site_at(struct fixture *fixture, enum site_kind kind, int line);

void fixture_write(struct fixture *fixture, const char *name, struct bytes content);
void fixture_write_log(struct fixture *fixture, const struct log *log);

// Writes the heap as it is now into the trace.
void fixture_snapshot(struct fixture *fixture, const char *label);

// What follows stays valid until the test ends, but each process read replaces the last.
enum header_state fixture_read(struct fixture *fixture, struct bytes log);
struct process *fixture_process(struct fixture *fixture);
const struct study *fixture_study(struct fixture *fixture);
struct graph fixture_graph(struct fixture *fixture);

// These write the log first.
json_t *fixture_report(struct fixture *fixture);
json_t *fixture_holders(struct fixture *fixture, struct holder_query query);

// `path` is keys and indices with dots between, such as "leaks.0.culprit.line". It must exist.
json_t *json_at(json_t *json, const char *path);
#define assert_text_at(json, path, text) assert_string_equal(text_at(json, path), text)
#define assert_number_at(json, path, number) assert_int_equal(number_at(json, path), number)
#define assert_count_at(json, path, count) assert_int_equal(json_array_size(json_at(json, path)), count)
const char *text_at(json_t *json, const char *path);
int64_t number_at(json_t *json, const char *path);

// Rates are estimates: within a tenth.
#define assert_about(value, expected) assert_in_range((int64_t)(value), (expected)*9 / 10, (expected)*11 / 10)

// The same series on every machine, for a given starting `state`.
uint32_t random_below(uint64_t *state, uint32_t limit);
