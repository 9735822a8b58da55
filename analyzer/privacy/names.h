// What can be told about a name from its text. A program may use data, such as a token, as a name or a key.
#pragma once

#include <stdbool.h>

// Stands for a name that is not known to be harmless.
#define HIDDEN_NAME "<hidden>"

// A hop's real name, beside a hidden one. It is there only while the gate matches suppressions.
#define HIDDEN_NAME_KEY "hidden_name"

// Python code with one of these may name attributes or globals at run time. Null ends the list.
extern const char *const COMPUTING_WORDS[];

// Where `name` first stands in `text`, other than as part of a longer word; or null.
const char *name_find(const char *text, const char *name);

// Words, as a programmer joins them: "tb_next", "loggerDict", "MAX_SIZE", "fc2".
bool name_is_plain(const char *name);
