#include "analyzer/base/map.h"
#include "analyzer/base/text.h"
#include "tests/unit/support/fixture.h"

#include <sys/stat.h>

static void a_resized_block_keeps_its_content_and_gains_zeros(void **state)
{
    struct fixture *f = *state;
    const char *before = pool_format(&f->pool, "%s", "before");
    int *numbers = POOL_NEW(&f->pool, int, 2);
    const char *after = pool_copy(&f->pool, "afterwards", 5);
    numbers[1] = 7;
    numbers = pool_resize(&f->pool, numbers, 100000, sizeof *numbers);
    for (int i = 0; i < 100000; i++)
        assert_int_equal(numbers[i], i == 1 ? 7 : 0);
    assert_string_equal(before, "before");
    assert_string_equal(after, "after");
}

static void a_map_numbers_keys_as_they_are_first_seen(void **state)
{
    struct fixture *f = *state;
    struct map map = {0};
    for (int pass = 0; pass < 2; pass++)
        for (uint64_t i = 0; i < 5000; i++) // the first key is 0, and all have the same low bits
            assert_int_equal(map_number(&f->pool, &map, i << 40), i);
    assert_int_equal(map.count, 5000);
}

static void text_that_is_not_utf8_still_makes_json(void **state)
{
    struct fixture *f = *state;
    json_array_append_new(f->documents, json_text("caf\xc3\xa9 \xff!"));
    json_array_append_new(f->documents, json_text(NULL));
    assert_text_at(f->documents, "0", "caf\u00e9 \ufffd!");
    assert_true(json_is_null(json_at(f->documents, "1")));
}

static void only_regular_files_are_read(void **state)
{
    struct fixture *f = *state;
    const char *pipe = pool_format(&f->pool, "%s/pipe", f->directory);
    assert_int_equal(mkfifo(pipe, 0600), 0);
    assert_null(file_read(&f->pool, pipe, 100).start);
    assert_null(file_read(&f->pool, f->directory, 100).start);
    fixture_write(f, "plain", (struct bytes){(const uint8_t *)"abcdef", 6});
    assert_string_equal(
        (const char *)file_read(&f->pool, pool_format(&f->pool, "%s/plain", f->directory), 4).start, "abcd");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_resized_block_keeps_its_content_and_gains_zeros),
        FIXTURE_TEST(a_map_numbers_keys_as_they_are_first_seen),
        FIXTURE_TEST(text_that_is_not_utf8_still_makes_json),
        FIXTURE_TEST(only_regular_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
