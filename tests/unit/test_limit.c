#include "analyzer/gate/limit.h"
#include "analyzer/report/size.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void sizes_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        enum limit_kind kind;
        long long bytes;
    } cases[] = {
        {"0", LIMIT_PER_STEP, 0},
        {"512 bytes", LIMIT_PER_STEP, 512},
        {"64k", LIMIT_PER_STEP, 65536},
        {"64Ki", LIMIT_PER_STEP, 65536},
        {"64kb", LIMIT_PER_STEP, 64000},
        {" 1 MB ", LIMIT_PER_STEP, 1000000},
        {"1\u00a0MB", LIMIT_PER_STEP, 1000000},
        {"1.5MiB", LIMIT_PER_STEP, 1572864},
        {".5G/step", LIMIT_PER_STEP, 1 << 29},
        {"1e6", LIMIT_PER_STEP, 1000000},
        {"+48 MiB a step", LIMIT_PER_STEP, 48 << 20},
        {"1MiB/min", LIMIT_PER_MINUTE, 1 << 20},
        {"1k / s", LIMIT_PER_MINUTE, 61440},
        {"60 MB per hour", LIMIT_PER_MINUTE, 1000000},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct limit limit;
        struct phrase error;
        assert_true(limit_parse(cases[i].text, &limit, &error));
        assert_int_equal(limit.kind, cases[i].kind);
        assert_int_equal((long long)limit.bytes, cases[i].bytes);
    }
}

static void anything_doubtful_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "not a size"},     {"MiB", "not a size"},   {"1 000", "not a size"},    {"0x10", "not a size"},
        {"nan", "not a size"},  {"1kbit", "not a size"}, {"1k/epoch", "not a size"}, {"1k/", "not a size"},
        {"10%", "not a size"},  {"1.2.3", "not a size"}, {"-1k", "negative"},        {"1,024", "comma"},
        {"1.024", "of a byte"}, {"1e999", "too large"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct limit limit;
        struct phrase error;
        assert_false(limit_parse(cases[i][0], &limit, &error));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

static void sizes_are_shown_with_two_or_three_digits(void **state)
{
    (void)state;
    assert_string_equal(size_phrase(0).text, "0 B");
    assert_string_equal(size_phrase(999).text, "999 B");
    assert_string_equal(size_phrase(1023).text, "1.0 KiB");
    assert_string_equal(size_phrase(9.96 * 1024).text, "10 KiB");
    assert_string_equal(size_phrase(1.9 * (1 << 30)).text, "1.9 GiB");
    assert_string_equal(size_phrase(0x1p62).text, "4.0 EiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(anything_doubtful_is_refused_with_its_cause),
        cmocka_unit_test(sizes_are_shown_with_two_or_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
