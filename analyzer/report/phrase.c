#include "analyzer/report/phrase.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const char ELLIPSIS[] = "...";

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static void append(struct phrase *words, const char *format, va_list arguments)
{
    size_t used = strlen(words->text);
    int wanted = vsnprintf(words->text + used, PHRASE_SIZE - used, format, arguments);
    if (wanted < 0 || used + (size_t)wanted < PHRASE_SIZE)
        return;
    size_t end = PHRASE_SIZE - sizeof ELLIPSIS;
    while (end > 0 && continues_character(words->text[end]))
        end--;
    memcpy(words->text + end, ELLIPSIS, sizeof ELLIPSIS);
}

struct phrase phrase(const char *format, ...)
{
    struct phrase words = {""};
    va_list arguments;
    va_start(arguments, format);
    append(&words, format, arguments);
    va_end(arguments);
    return words;
}

void phrase_append(struct phrase *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(words, format, arguments);
    va_end(arguments);
}

struct phrase phrase_shortened(const char *text, int characters)
{
    int seen = 0, cut = 0;
    for (int at = 0; text[at]; at++) {
        if (continues_character(text[at]))
            continue;
        if (seen == characters - (int)strlen(ELLIPSIS))
            cut = at;
        if (++seen > characters)
            return phrase("%.*s%s", cut, text, ELLIPSIS);
    }
    return phrase("%s", text);
}

struct phrase phrase_count(long long count, const char *noun)
{
    long long unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    struct phrase words = phrase("%lld", count / unit);
    for (unit /= 1000; unit > 0; unit /= 1000)
        phrase_append(&words, ",%03lld", count / unit % 1000);
    const char *ending = noun[strlen(noun) - 1] == 's' ? "es" : "s";
    phrase_append(&words, " %s%s", noun, count == 1 ? "" : ending);
    return words;
}
