"""`make install`, staged as a distribution's package would be."""

import shlex

from tests.support import BUILD, ROOT, Trace, checked, run

PROGRAM = """
#include <leaktrace.h>
#include <stdlib.h>

void *kept[40];

int main(void)
{
    for (int step = 0; step < 40; step++) {
        kept[step] = malloc(100000);
        leaktrace_step();
    }
}
"""


def make(target, stage):
    # -o all: the tests beside this one are using the build, so it must not be made again.
    command = ["make", "-o", "all", target, f"BUILD={BUILD}", "PREFIX=/opt/tools", f"DESTDIR={stage}"]
    checked(run(command, cwd=ROOT, env={"MAKEFLAGS": None}))
    return {str(path.relative_to(stage)) for path in stage.rglob("*") if path.is_file()}


def test_the_files_go_under_destdir_and_prefix_and_uninstall_removes_them(tmp_path):
    stage = tmp_path / "a stage"
    installed = make("install", stage)

    expected = ["bin/leaktrace", "lib/libleaktrace.so", "include/leaktrace.h", "lib/pkgconfig/leaktrace.pc"]
    expected += ["share/man/man1/leaktrace.1", "share/doc/leaktrace/LICENSE"]
    expected += [f"share/leaktrace/schemas/{schema.name}" for schema in (ROOT / "schemas").iterdir()]
    assert installed == {f"opt/tools/{name}" for name in expected}
    assert (stage / "opt/tools/lib/pkgconfig/leaktrace.pc").read_text().startswith("prefix=/opt/tools\n")
    assert make("uninstall", stage) == set()


def test_a_program_built_with_pkg_config_is_traced_by_the_installed_tool(tmp_path):
    make("install", tmp_path / "stage")
    prefix = tmp_path / "stage/opt/tools"
    variables = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": tmp_path / "stage"}
    flags = checked(run(["pkg-config", "--cflags", "--libs", "leaktrace"], env=variables)).stdout
    (tmp_path / "app.c").write_text(PROGRAM)
    checked(run(["cc", "-g", "app.c", "-o", "app", *shlex.split(flags)], cwd=tmp_path))
    tool = prefix / "bin/leaktrace"

    checked(run([tmp_path / "app"]))
    checked(run([tool, "run", "-o", "trace", "--", "./app"], cwd=tmp_path))

    assert checked(run([tool, "libpath"])).stdout.strip() == str(prefix / "lib/libleaktrace.so")
    (process,) = Trace(tmp_path / "trace").report()["processes"]
    assert (process["steps"], process["step_source"], process["verdict"]) == (40, "marked", "grows")
