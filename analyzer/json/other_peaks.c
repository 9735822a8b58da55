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

// One change serves every rank that runs the line.
static json_int_t peak_after(const json_t *peak, const json_t *change)
{
    const json_t *savings = json_object_get(peak, "savings");
    for (size_t i = 0; i < json_array_size(savings); i++) {
        const json_t *saving = json_array_get(savings, i);
        if (agree_on(saving, change, "kind") && agree_on(saving, change, "file") &&
            agree_on(saving, change, "line"))
            return bytes_of(peak) - bytes_of(saving);
    }
    return bytes_of(peak);
}

static json_int_t highest_after(const json_t *processes, const json_t *change)
{
    json_int_t highest = 0;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        json_int_t bytes = peak_after(host_peak(json_array_get(processes, i)), change);
        highest = bytes > highest ? bytes : highest;
    }
    return highest;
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
    for (size_t i = 0; i < json_array_size(savings); i++) {
        json_t *saving = json_array_get(savings, i);
        json_int_t room = bytes_of(peak) - highest_after(processes, saving);
        if (10 * room >= 9 * bytes_of(saving))
            continue;
        json_object_set_new(
            saving, "advice",
            json_sprintf("%s That saves %s in this process, and another then has the highest peak.",
                         json_string_value(json_object_get(saving, "advice")),
                         size_text((double)bytes_of(saving)).text));
        json_object_set(saving, "own_bytes", json_object_get(saving, "bytes"));
        json_object_set_new(saving, "bytes", json_integer(room));
    }
    json_sort_descending(savings, "bytes");
    json_object_set_new(top, "peaks", peaks);
}
