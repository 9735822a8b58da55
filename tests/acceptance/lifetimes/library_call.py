"""One call into an installed package, which leaks 1 MB for each of 200 files into a global of its own."""

import pathlib
import sys
import tempfile

site = pathlib.Path(tempfile.mkdtemp(dir="."), "site-packages").resolve()
(site / "acme-1.0.dist-info").mkdir(parents=True)
(site / "acme-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
(site / "acme-1.0.dist-info/RECORD").write_text("acme.py,,\n")
(site / "acme.py").write_text("""import time
_debug = []
def process(files):
    for name in files:
        data = bytearray(1_000_000)
        rows = [str(i) for i in range(300)]
        _debug.append(data)
        time.sleep(0.02)
""")
sys.path.insert(0, str(site))
import acme  # noqa: E402

acme.process(range(200))
