#include "tests/unit/support/fixture.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static void empty_directory(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

void fixture_restart(struct fixture *fixture, struct identity identity)
{
    empty_directory(fixture->directory);
    fixture->log = log_begin(&fixture->pool, identity);
    fixture->heap = (struct mock_heap){.log = &fixture->log};
    fixture->source = 0;
}

int fixture_set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    if (!fixture)
        return -1;
    const char *parent = getenv("TMPDIR");
    fixture->directory =
        mkdtemp(pool_format(&fixture->pool, "%s/leaktrace-XXXXXX", parent ? parent : "/tmp"));
    if (!fixture->directory)
        return -1;
    fixture->documents = json_array();
    fixture_restart(fixture, (struct identity){.pid = FIXTURE_PID});
    return 0;
}

static void end_study(struct fixture *fixture)
{
    if (fixture->study.process)
        study_end(&fixture->study);
}

int fixture_tear_down(void **state)
{
    struct fixture *fixture = *state;
    empty_directory(fixture->directory);
    int failed = rmdir(fixture->directory);
    json_decref(fixture->documents);
    end_study(fixture);
    pool_release(&fixture->process.pool);
    pool_release(&fixture->pool);
    free(fixture);
    return failed;
}

void fixture_source(struct fixture *fixture, const char *text)
{
    fixture->source = hash_bytes(0, text, strlen(text));
    fixture_write(fixture, pool_format(&fixture->pool, "%" PRIx64 SOURCE_SUFFIX, fixture->source),
                  (struct bytes){(const uint8_t *)text, strlen(text)});
}

uint32_t site_at(struct fixture *fixture, enum site_kind kind, int line)
{
    uint32_t stack = log_frame(&fixture->log, 0, "/project/train.py", "main", line, fixture->source);
    return log_site(&fixture->log, kind, HOST_DEVICE, stack);
}

void fixture_write(struct fixture *fixture, const char *name, struct bytes content)
{
    FILE *file = fopen(pool_format(&fixture->pool, "%s/%s", fixture->directory, name), "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.start, 1, content.size, file), content.size);
    assert_int_equal(fclose(file), 0);
}

static const char *file_name(struct fixture *fixture, const struct log *log, const char *suffix)
{
    return pool_format(&fixture->pool, "node7-%" PRIu64 "-0-%" PRIu64 "%s", log->identity.pid,
                       log->identity.image, suffix);
}

void fixture_write_log(struct fixture *fixture, const struct log *log)
{
    fixture_write(fixture, file_name(fixture, log, LOG_SUFFIX), log_file(log));
}

void fixture_snapshot(struct fixture *fixture, const char *label)
{
    const char *suffix =
        pool_format(&fixture->pool, ".%" PRIu32 SNAPSHOT_SUFFIX, log_snapshot(&fixture->log, label));
    fixture_write(fixture, file_name(fixture, &fixture->log, suffix), heap_file(&fixture->heap));
}

enum header_state fixture_read(struct fixture *fixture, struct bytes log)
{
    uint32_t version = 0;
    pool_release(&fixture->process.pool);
    fixture->process = (struct process){0};
    return process_read_log(&fixture->process, log, &version);
}

struct process *fixture_process(struct fixture *fixture)
{
    assert_int_equal(fixture_read(fixture, log_file(&fixture->log)), HEADER_GOOD);
    return &fixture->process;
}

const struct study *fixture_study(struct fixture *fixture)
{
    end_study(fixture);
    fixture_process(fixture)->directory = fixture->directory;
    study_begin(&fixture->study, &fixture->process, NULL, &fixture->options);
    return &fixture->study;
}

struct graph fixture_graph(struct fixture *fixture)
{
    struct snapshot *snapshot = POOL_NEW(&fixture->pool, struct snapshot, 1);
    assert_true(snapshot_parse(snapshot, &fixture->pool, heap_file(&fixture->heap), fixture->log.sites + 1));
    return graph_build(&fixture->pool, snapshot);
}

static json_t *keep(struct fixture *fixture, json_t *document)
{
    if (!document)
        fail_msg("%s", fixture->error);
    json_array_append_new(fixture->documents, document);
    return document;
}

json_t *fixture_report(struct fixture *fixture)
{
    fixture_write_log(fixture, &fixture->log);
    return keep(fixture, analysis_report(fixture->directory, &fixture->options, fixture->error));
}

json_t *fixture_holders(struct fixture *fixture, struct holder_query query)
{
    fixture_write_log(fixture, &fixture->log);
    query.limit = query.limit ? query.limit : 10;
    return keep(fixture, analysis_holders(fixture->directory, &fixture->options, &query, fixture->error));
}

json_t *json_at(json_t *json, const char *path)
{
    json_t *found = json;
    for (const char *at = path; *at; at += *at == '.') {
        char key[64];
        size_t length = strcspn(at, ".");
        snprintf(key, sizeof key, "%.*s", (int)length, at);
        found = json_is_array(found) ? json_array_get(found, strtoul(key, NULL, 10))
                                     : json_object_get(found, key);
        at += length;
    }
    if (!found) {
        json_dumpf(json, stderr, JSON_ENCODE_ANY);
        fail_msg("that has no %s", path);
    }
    return found;
}

const char *text_at(json_t *json, const char *path)
{
    const char *text = json_string_value(json_at(json, path));
    return text ? text : "(no string)";
}

int64_t number_at(json_t *json, const char *path)
{
    assert_true(json_is_number(json_at(json, path)));
    return (int64_t)json_number_value(json_at(json, path));
}

uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}
