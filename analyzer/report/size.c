#include "analyzer/report/size.h"

#include "analyzer/base/size.h"
#include "analyzer/report/fields.h"
#include "analyzer/report/handles_text.h"

struct phrase size_phrase(double bytes)
{
    return phrase("%s", size_text(bytes).text);
}

struct phrase rate_phrase(const json_t *growing)
{
    double per_step = field_number(growing, "bytes_per_step");
    if (handles_only(growing))
        return phrase("+%s a repeat", handles_phrase(growing, "each").text);
    if (per_step > 0)
        return phrase("+%s a step", size_phrase(per_step).text);
    if (field(growing, "repeats"))
        return phrase("+%s a repeat",
                      size_phrase(field_number(field(growing, "repeats"), "bytes_each")).text);
    return phrase("+%s a minute", size_phrase(60 * field_number(growing, "bytes_per_second")).text);
}

struct phrase duration_phrase(double seconds)
{
    if (seconds < 120)
        return phrase("%.*f s", seconds < 9.95, seconds);
    double days = seconds / (24 * 3600);
    if (days >= 3)
        return days < 1000 ? phrase("%.0f days", days) : phrase("%.0f years", days / 365);
    return seconds < 7200 ? phrase("%.0f min", seconds / 60) : phrase("%.1f h", seconds / 3600);
}
