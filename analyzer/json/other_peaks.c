#include "analyzer/json/other_peaks.h"

#include "analyzer/base/size.h"
#include "analyzer/json/sort.h"

#include <stdbool.h>

static json_int_t bytes_of(const json_t *object)
{
    return json_integer_value(json_object_get(object, "bytes"));
}

static json_t *host_peak(const json_t *process)
{
    return json_array_get(json_object_get(process, "peaks"), 0);
}

static bool agree_on(const json_t *one, const json_t *other, const char *member)
{
    return json_equal(json_object_get(one, member), json_object_get(other, member));
}

static bool is_among(const json_t *saving, const json_t *changes)
{
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        if (agree_on(saving, change, "kind") && agree_on(saving, change, "file") &&
            agree_on(saving, change, "line"))
            return true;
    }
    return false;
}

static bool are_among(const json_t *some, const json_t *changes)
{
    for (size_t i = 0; i < json_array_size(some); i++)
        if (!is_among(json_array_get(some, i), changes))
            return false;
    return true;
}

// The changes serve every rank that runs their lines, by as much as is known for some or all of them.
static json_int_t peak_after(const json_t *peak, const json_t *changes)
{
    json_int_t saved = 0;
    size_t i = 0;
    const json_t *each = NULL;
    json_array_foreach (json_object_get(peak, "savings"), i, each)
        if (bytes_of(each) > saved && is_among(each, changes))
            saved = bytes_of(each);
    json_array_foreach (json_object_get(peak, "together"), i, each)
        if (bytes_of(each) > saved && are_among(json_object_get(each, "changes"), changes))
            saved = bytes_of(each);
    return bytes_of(peak) - saved;
}

// Returns whether another process leaves the changes less room than `priced` says that they save.
static bool cap(const json_t *processes, const json_t *peak, json_t *priced, const json_t *changes)
{
    json_int_t highest = 0;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *other = host_peak(json_array_get(processes, i));
        json_int_t bytes = other == peak ? 0 : peak_after(other, changes);
        highest = bytes > highest ? bytes : highest;
    }
    json_int_t room = bytes_of(peak) - highest;
    if (10 * room >= 9 * bytes_of(priced))
        return false;
    json_object_set(priced, "own_bytes", json_object_get(priced, "bytes"));
    json_object_set_new(priced, "bytes", json_integer(room));
    return true;
}

static void cap_saving(const json_t *processes, const json_t *peak, json_t *saving)
{
    json_t *alone = json_pack("[O]", saving);
    double own = (double)bytes_of(saving);
    if (cap(processes, peak, saving, alone))
        json_object_set_new(
            saving, "advice",
            json_sprintf("%s That saves %s in this process, and another then has the highest peak.",
                         json_string_value(json_object_get(saving, "advice")), size_text(own).text));
    json_decref(alone);
}

void other_peaks_cap_savings(json_t *processes)
{
    json_t *top = NULL;
    for (size_t i = 0; i < json_array_size(processes); i++)
        if (bytes_of(host_peak(json_array_get(processes, i))) > bytes_of(host_peak(top)))
            top = json_array_get(processes, i);
    json_t *peaks = json_deep_copy(json_object_get(top, "peaks")); // others may share them
    json_t *peak = json_array_get(peaks, 0);
    json_t *savings = json_object_get(peak, "savings");
    size_t i = 0;
    size_t at = 0;
    json_t *each = NULL;
    json_t *change = NULL;
    json_array_foreach (savings, i, each)
        cap_saving(processes, peak, each);
    json_array_foreach (json_object_get(peak, "together"), i, each) {
        cap(processes, peak, each, json_object_get(each, "changes"));
        json_array_foreach (json_object_get(each, "changes"), at, change)
            cap_saving(processes, peak, change);
    }
    json_sort_descending(savings, "bytes");
    json_object_set_new(top, "peaks", peaks);
}
