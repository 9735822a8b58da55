#include "analyzer/source/syntax.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

// The lines of the actions of one kind, as "1 3 4".
static void assert_lines(const char *text, enum action_kind kind, const char *expected)
{
    struct pool pool = {0};
    struct syntax syntax = syntax_parse(&pool, text);
    const char *lines = "";
    for (size_t i = 0; i < syntax.actions.count; i++)
        if (syntax.actions.items[i].kind == kind)
            lines = pool_format(&pool, "%s%s%d", lines, *lines ? " " : "", syntax.actions.items[i].line);
    assert_string_equal(lines, expected);
    pool_release(&pool);
}

static void comments_and_strings_do_nothing(void **state)
{
    (void)state;
    assert_lines("# log.append(x)\n"
                 "text = 'log.append(x)'\n"
                 "'''\n"
                 "log.append(x)\n"
                 "'''\n"
                 "print(r'\\'', \"#\"); log.append(x)\n",
                 ACTION_ADDS, "6");
}

static void every_way_to_add_is_seen(void **state)
{
    (void)state;
    assert_lines("table[key] = x\n"
                 "self.log += [x]\n"
                 "heapq.heappush(heap, x)\n"
                 "rows[key].extend(x)\n"
                 "if x: seen.add(x)\n"
                 "y = table[key]\n"
                 "same = table[key] == x\n"
                 "call(key=x)\n",
                 ACTION_ADDS, "1 2 3 4 5");
}

static void every_way_to_set_an_attribute_is_seen(void **state)
{
    (void)state;
    assert_lines("ctx.a = x\n"
                 "ctx.a, y = x\n"
                 "y = ctx.a = x\n"
                 "ctx.a: Tensor = x\n"
                 "setattr(ctx, 'a', x)\n"
                 "y = ctx.a\n"
                 "f = lambda a=ctx.a: a\n",
                 ACTION_SETS_ATTRIBUTE, "1 2 3 4 5");
}

static void a_field_of_an_f_string_may_have_any_expression(void **state)
{
    (void)state;
    static const char *const strings[] = {
        "f\"{s.count('{')}\"",  "f\"{s.count(\"}\")}\"", "f'{x:\">{width}}'",   "f\"{x:'^9}{{\"",
        "f'{f'{f'{'{'}'}'}'",   "f'{ {1: '{'}[1] }'",    "rf'\\{x}\\''",        "f'\\N{EM DASH}{x!r:#x}'",
        "t'{(lambda: '(')()}'", "f'{x # it\'s {\n}'",    "f'{x if\"{\"else y}'"};
    for (size_t i = 0; i < sizeof strings / sizeof *strings; i++) {
        struct pool pool = {0};
        struct syntax syntax =
            syntax_parse(&pool, pool_format(&pool, "s = (%s)\nlog.append(s)\n", strings[i]));
        assert_int_equal(syntax.statements.count, 2);
        assert_int_equal(syntax.statements.items[0].tokens.end - syntax.statements.items[0].tokens.first, 5);
        pool_release(&pool);
    }
}

static void a_statement_has_all_its_lines_and_its_function(void **state)
{
    (void)state;
    struct pool pool = {0};
    struct syntax syntax = syntax_parse(&pool, "class Net:\n"
                                               "    @staticmethod\n"
                                               "    @cache\n"
                                               "    async def run(x={1: 2}):\n"
                                               "        log.append(\n"
                                               "x) ; y = 1 + \\\n"
                                               "  2\n"
                                               "z = 3\n");
    assert_int_equal(statement_at(&syntax, 5)->last_line, 6);
    assert_string_equal(statement_function_name(statement_at(&syntax, 7)), "run");
    assert_string_equal(statement_function_name(statement_at(&syntax, 8)), "<module>");
    assert_ptr_equal(statement_at(&syntax, 2)->decorates, statement_at(&syntax, 4));
    assert_null(statement_at(&syntax, 9));
    pool_release(&pool);
}

// The sanitizers are the check here: a file may be cut anywhere.
static void a_broken_file_gives_only_statements_within_it(void **state)
{
    (void)state;
    static const char text[] = "@a.b\ndef f(x, *y):\n  with g() as (h, i): h.j[k:=1] += [l for l in ')']\n"
                               "  return lambda: f'{x}' \\\n  )]} = \"\"\"\n";
    for (size_t start = 0; start < sizeof text; start++) {
        for (size_t length = 0; start + length < sizeof text; length++) {
            struct pool pool = {0};
            struct syntax syntax = syntax_parse(&pool, pool_copy(&pool, text + start, length));
            for (size_t i = 0; i < syntax.actions.count; i++)
                assert_in_range(syntax.actions.items[i].line, 1, 6);
            pool_release(&pool);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(comments_and_strings_do_nothing),
        cmocka_unit_test(every_way_to_add_is_seen),
        cmocka_unit_test(every_way_to_set_an_attribute_is_seen),
        cmocka_unit_test(a_field_of_an_f_string_may_have_any_expression),
        cmocka_unit_test(a_statement_has_all_its_lines_and_its_function),
        cmocka_unit_test(a_broken_file_gives_only_statements_within_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
