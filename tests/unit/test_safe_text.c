#include "analyzer/report/phrase.h"
#include "analyzer/report/printer.h"
#include "analyzer/report/safe_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static struct phrase written(const char *text, enum text_target target)
{
    struct phrase result = {""};
    FILE *out = fmemopen(result.text, sizeof result.text, "w");
    safe_text_write(out, text, target);
    fclose(out);
    return result;
}

static bool is_utf8(const char *text)
{
    json_t *string = json_string(text);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

static void each_target_gets_its_own_escapes(void **state)
{
    (void)state;
    assert_string_equal(written("größe 名 😀", TEXT_TERMINAL).text, "größe 名 😀");
    assert_string_equal(written("\033[0m\n\xc2\x9b", TEXT_TERMINAL).text, "\\x1b[0m\\n\\u009b");
    assert_string_equal(written("\xc0\xaf\xed\xa0\x80\xe2\x82", TEXT_TERMINAL).text,
                        "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
    assert_string_equal(written("<a\"&\001", TEXT_XML).text, "&#60;a&#34;&#38;\\x01");
    assert_string_equal(written("a|_b_\n", TEXT_MARKDOWN).text, "a\\|\\_b\\_\\\\n");
    assert_string_equal(written("5%: a,b", TEXT_GITHUB_MESSAGE).text, "5%25: a,b");
    assert_string_equal(written("5%: a,b", TEXT_GITHUB_PROPERTY).text, "5%25%3A a%2Cb");
}

static void any_bytes_become_printable_utf8(void **state)
{
    (void)state;
    srand(1);
    for (int round = 0; round < 20000; round++) {
        char bytes[9] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(1 + rand() % 255);
        struct phrase shown = written(bytes, TEXT_TERMINAL);
        assert_true(is_utf8(shown.text));
        for (const unsigned char *at = (const unsigned char *)shown.text; *at; at++)
            assert_false(*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0));
    }
}

static void phrases_are_cut_between_characters(void **state)
{
    (void)state;
    assert_string_equal(phrase_shortened("äöüäöü", 6).text, "äöüäöü");
    assert_string_equal(phrase_shortened("äöüäöü", 5).text, "äö...");
    for (int lead = 0; lead < 3; lead++) {
        struct phrase words = phrase("%*s", lead, "");
        for (int i = 0; i < PHRASE_SIZE; i++)
            phrase_append(&words, "名");
        assert_true(is_utf8(words.text));
        assert_string_equal(words.text + strlen(words.text) - 3, "...");
    }
}

static void counts_read_as_english(void **state)
{
    (void)state;
    assert_string_equal(phrase_count(1, "step").text, "1 step");
    assert_string_equal(phrase_count(1002003, "process").text, "1,002,003 processes");
}

static void prose_wraps_between_words_under_its_indent(void **state)
{
    (void)state;
    char text[200] = "";
    struct printer printer = printer_plain(fmemopen(text, sizeof text, "w"));
    printer.width = 12;
    printer_gap(&printer);
    printer_prose(&printer, 2, STYLE_BOLD, "one two six a_word_too_long end");
    printer_gap(&printer);
    fclose(printer.out);
    assert_string_equal(text, "  one two\n  six\n  a_word_too_long\n  end\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_gets_its_own_escapes),
        cmocka_unit_test(any_bytes_become_printable_utf8),
        cmocka_unit_test(phrases_are_cut_between_characters),
        cmocka_unit_test(counts_read_as_english),
        cmocka_unit_test(prose_wraps_between_words_under_its_indent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
