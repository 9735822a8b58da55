import os
import tempfile

with tempfile.TemporaryDirectory() as _d:
    for _name in ("DONE", "version", "host", "args", "status", "owner"):
        with open(os.path.join(_d, _name), "w") as _f:
            _f.write(_name + "\n")
