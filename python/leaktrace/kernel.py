"""`leaktrace kernel`: installs a Jupyter kernel that runs this environment's Python under the tracer."""

import argparse
import importlib.util
import json
import sys
import tempfile
from pathlib import Path

from leaktrace._live import TracingError, restart_traced


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leaktrace kernel",
        description="Install a Jupyter kernel that runs this Python under the tracer. In it, %leaktrace shows the "
        "report.",
    )
    parser.add_argument("action", nargs="?", choices=["install"], help="the default")
    parser.add_argument("--name", default="leaktrace", help="the kernel's name (default: %(default)s)")
    parser.add_argument("--display-name", default="Python (leaktrace)", help="its name in Jupyter's menus")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--user", action="store_true", help="install for this user (the default)")
    place.add_argument("--prefix", help="install under PREFIX/share/jupyter")
    place.add_argument(
        "--sys-prefix", action="store_const", dest="prefix", const=sys.prefix, help="install into this environment"
    )
    return parser


def _install(name: str, display_name: str, prefix: str | None) -> str:
    if importlib.util.find_spec("ipykernel") is None:
        raise TracingError(f"a kernel needs ipykernel: {sys.executable} -m pip install ipykernel")
    from jupyter_client.kernelspec import KernelSpecManager

    # The kernel starts through this module, since each start needs a trace directory of its own.
    specification = {
        "argv": [sys.executable, "-m", "leaktrace.kernel", "launch", "-f", "{connection_file}"],
        "display_name": display_name,
        "language": "python",
        "metadata": {"debugger": True},
    }
    with tempfile.TemporaryDirectory() as scratch:
        # A folder inside, because the installed one inherits its mode, and `scratch` is private.
        folder = Path(scratch, "kernel")
        folder.mkdir()
        (folder / "kernel.json").write_text(json.dumps(specification, indent=1))
        return KernelSpecManager().install_kernel_spec(str(folder), name, user=prefix is None, prefix=prefix)


def main(arguments: list[str]) -> int:
    try:
        if arguments[:1] == ["launch"]:
            extension = "--IPKernelApp.extra_extensions=leaktrace"
            restart_traced(["-m", "ipykernel_launcher", extension, *arguments[1:]], "kernel")
        options = _parser().parse_args(arguments)
        folder = _install(options.name, options.display_name, options.prefix)
    except (TracingError, OSError, ValueError) as error:
        print(f"leaktrace: {error}", file=sys.stderr)
        return 2
    print(f'Installed in {folder}\nChoose the kernel "{options.display_name}", run your loop, then run %leaktrace.')
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
