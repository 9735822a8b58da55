// A saving is how far the highest peak of the whole run would fall, and another process may then have that.
#pragma once

#include <jansson.h>

// Lowers the savings of the highest peak on the host to what the other processes leave room for.
void other_peaks_cap_savings(json_t *processes);
