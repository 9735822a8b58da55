"""The functions of the preloaded library. Each is None when this process is not traced."""

import ctypes
from collections.abc import Callable

# PyDLL keeps the GIL during a call, which a snapshot needs.
_process = ctypes.PyDLL(None)


def _find(name: str, *argument_types: type[ctypes.c_char_p]) -> Callable[..., None] | None:
    try:
        function = _process[name]
    except AttributeError:
        return None
    function.argtypes = argument_types
    function.restype = None
    return function


step = _find("leaktrace_step")
snapshot = _find("leaktrace_snapshot", ctypes.c_char_p)
# Makes the recorder forget earlier loops, so that the next one gets steps and snapshots of its own.
section = _find("leaktrace_section")
