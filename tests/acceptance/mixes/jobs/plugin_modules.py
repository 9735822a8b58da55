# held_by: python
# holder: modules
import sys
import types

SRC = "TABLE = bytearray(100_000)\ndef run():\n    return len(TABLE)\n"


class Job:
    n = 0

    def step(self):
        self.n += 1
        mod = types.ModuleType(f"rule_{self.n}")
        sys.modules[mod.__name__] = mod  # fix: sys.modules["rule"] = mod
        exec(compile(SRC, "<rule>", "exec"), mod.__dict__)
        mod.__dict__.pop("run")()
