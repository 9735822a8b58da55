#include "analyzer/report/roster.h"

#include "analyzer/report/fields.h"

#include <stdlib.h>

// The depth also ends the walk if a damaged trace makes a process its own ancestor.
enum { DEEPEST_ANCESTRY = 256, LONGEST_COMMAND = 48, MOST_RANK_RANGES = 8 };

bool process_has_steps(const json_t *process)
{
    return field(process, "step_source") && !field_is(process, "step_source", "none");
}

bool process_failed(const json_t *process)
{
    return field_is(process, "ended", "killed") || field_integer(process, "exit_code") != 0;
}

struct phrase process_command(const json_t *process)
{
    struct phrase words = {""};
    FOR_EACH (argument, field(process, "command")) {
        const char *text = json_string_value(argument), *slash = strrchr(text, '/');
        bool is_path = slash && slash[1] && (argument_index == 0 || text[0] == '/');
        phrase_append(&words, "%s%s", argument_index ? " " : "", is_path ? slash + 1 : text);
    }
    return phrase_shortened(words.text, LONGEST_COMMAND);
}

struct roster roster_open(const json_t *report)
{
    struct roster roster = {.processes = field(report, "processes"), .by_id = json_object()};
    const char *first_host = field_text(json_array_get(roster.processes, 0), "host");
    FOR_EACH (process, roster.processes) {
        json_object_set(roster.by_id, field_text(process, "id"), process);
        roster.several_hosts |= !field_is(process, "host", first_host);
        roster.with_steps += process_has_steps(process);
    }
    return roster;
}

void roster_close(struct roster *roster)
{
    json_decref(roster->by_id);
}

json_t *roster_find(const struct roster *roster, const char *id)
{
    return json_object_get(roster->by_id, id);
}

static const json_t *parent_of(const struct roster *roster, const json_t *process)
{
    return roster_find(roster, field_text(process, "parent"));
}

bool roster_is_root(const struct roster *roster, const json_t *process)
{
    for (int depth = 0; depth < DEEPEST_ANCESTRY && field(process, "parent"); depth++) {
        const json_t *parent = parent_of(roster, process);
        if (!field_is(parent, "ended", "exec") ||
            field_integer(parent, "pid") != field_integer(process, "pid"))
            return false;
        process = parent;
    }
    return !field(process, "parent");
}

static bool is_copy_or_spawned(const struct roster *roster, const json_t *process)
{
    FOR_EACH (argument, field(process, "command"))
        if (strstr(json_string_value(argument), "from multiprocessing"))
            return true;
    return json_equal(field(process, "command"), field(parent_of(roster, process), "command"));
}

bool roster_is_worker(const struct roster *roster, const json_t *process)
{
    if (!is_copy_or_spawned(roster, process))
        return false;
    const json_t *ancestor = parent_of(roster, process);
    for (int depth = 0; depth < DEEPEST_ANCESTRY && ancestor; depth++) {
        if (process_has_steps(ancestor))
            return json_equal(json_object_get(ancestor, "rank"), json_object_get(process, "rank"));
        ancestor = parent_of(roster, ancestor);
    }
    return false;
}

const json_t *roster_unjudged_job(const struct roster *roster)
{
    const json_t *job = NULL;
    enum { FEW_TENSORS = 4 }; // importing torch makes the odd one
    long long most_tensors = FEW_TENSORS;
    FOR_EACH (process, roster->processes) {
        long long tensors = field_integer(field(process, "autograd"), "tensors");
        if (!field_is(process, "verdict", "undecided")) {
            if (field_is(process, "step_source", "marked") ||
                (tensors > FEW_TENSORS && tensors >= field_integer(process, "steps")))
                return NULL;
        } else if (tensors > most_tensors) {
            most_tensors = tensors;
            job = process;
        }
    }
    return job;
}

static int compare_ranks(const void *left, const void *right)
{
    long long a = *(const long long *)left, b = *(const long long *)right;
    return (a > b) - (a < b);
}

// "rank 3" or "ranks 0-2, 5". Every member has a rank.
static struct phrase name_ranks(const json_t *members)
{
    size_t count = json_array_size(members);
    long long *ranks = calloc(count, sizeof *ranks);
    if (!ranks)
        return phrase_count((long long)count, "rank");
    FOR_EACH (member, members)
        ranks[member_index] = field_integer(member, "rank");
    qsort(ranks, count, sizeof *ranks, compare_ranks);

    struct phrase words = phrase("%s ", ranks[0] == ranks[count - 1] ? "rank" : "ranks");
    size_t first = 0;
    for (int ranges = 0; first < count && ranges < MOST_RANK_RANGES; ranges++) {
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] - ranks[last] <= 1)
            last++;
        phrase_append(&words, "%s%lld", ranges ? ", " : "", ranks[first]);
        if (ranks[last] != ranks[first])
            phrase_append(&words, "-%lld", ranks[last]);
        first = last + 1;
    }
    if (first < count)
        phrase_append(&words, " and %zu more", count - first);
    free(ranks);
    return words;
}

static struct phrase name_pid(const struct roster *roster, const json_t *process)
{
    struct phrase words = phrase("pid %lld", field_integer(process, "pid"));
    if (roster->several_hosts)
        phrase_append(&words, " on %s", field_text(process, "host"));
    return words;
}

static struct phrase name_workers(const struct roster *roster, const json_t *members)
{
    size_t count = json_array_size(members);
    struct phrase words = count == 1 ? phrase("worker %s", name_pid(roster, json_array_get(members, 0)).text)
                                     : phrase_count((long long)count, "worker");
    FOR_EACH (member, members)
        if (!field(member, "rank"))
            return words;
    return phrase("%s of %s", words.text, name_ranks(members).text);
}

static struct phrase name_others(const struct roster *roster, const json_t *members)
{
    const json_t *first = json_array_get(members, 0);
    size_t count = json_array_size(members);
    struct phrase words = count == 1 ? name_pid(roster, first) : phrase_count((long long)count, "process");
    FOR_EACH (member, members)
        if (!json_equal(field(member, "command"), field(first, "command")))
            return words;
    return phrase("%s (%s)", words.text, process_command(first).text);
}

struct phrase roster_name_all(const struct roster *roster, const json_t *members)
{
    json_t *ranks = json_array(), *workers = json_array(), *others = json_array();
    FOR_EACH (member, members) {
        json_t *kind = field(member, "rank") ? ranks : others;
        json_array_append(roster_is_worker(roster, member) ? workers : kind, member);
    }
    struct phrase words = {""};
    if (json_array_size(ranks))
        words = name_ranks(ranks);
    if (json_array_size(others))
        phrase_append(&words, "%s%s", *words.text ? " and " : "", name_others(roster, others).text);
    if (json_array_size(workers))
        phrase_append(&words, "%s%s", *words.text ? " and " : "", name_workers(roster, workers).text);
    json_decref(ranks);
    json_decref(workers);
    json_decref(others);
    return words;
}

struct phrase roster_name(const struct roster *roster, const json_t *process)
{
    json_t *alone = json_pack("[O]", process);
    struct phrase words = roster_name_all(roster, alone);
    json_decref(alone);
    return words;
}
