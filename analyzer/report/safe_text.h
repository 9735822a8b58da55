// Writes text from the traced program so that it stays text wherever it lands.
// Control characters, bidirectional overrides and invalid UTF-8 become visible escapes such as \x1b.
#pragma once

#include <jansson.h>
#include <stdio.h>

enum text_target {
    TEXT_TERMINAL,
    TEXT_XML,             // content or attribute value
    TEXT_MARKDOWN,        // inside a line or a table cell
    TEXT_GITHUB_MESSAGE,  // the message of a workflow command
    TEXT_GITHUB_PROPERTY, // its file or title
};

// Returns how many characters a terminal would show.
int safe_text_write(FILE *out, const char *text, enum text_target target);

// The same, but line feeds remain line breaks: for text that leaktrace laid out itself.
void safe_lines_write(FILE *out, const char *text, enum text_target target);

// How many characters safe_text_write would show.
int safe_text_width(const char *text);

// A new JSON string of `text`, made safe as for a terminal if it is not valid UTF-8, as a file name may not
// be.
json_t *safe_json_string(const char *text);
