// A few words, passed by value so that they need no owner. `phrase(...).text` lives to the end of the
// statement.
#pragma once

enum { PHRASE_SIZE = 1024 };

struct phrase {
    char text[PHRASE_SIZE];
};

// What does not fit is cut between two characters, and ends in "...".
struct phrase phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));
void phrase_append(struct phrase *words, const char *format, ...) __attribute__((format(printf, 2, 3)));

// At most `characters` of `text`.
struct phrase phrase_shortened(const char *text, int characters);

// "1,000 steps", "1 step", "2 processes".
struct phrase phrase_count(long long count, const char *noun);
