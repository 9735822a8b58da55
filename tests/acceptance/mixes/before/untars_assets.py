import io
import os
import tarfile

_raw = io.BytesIO()
with tarfile.open(fileobj=_raw, mode="w") as _tar:
    for _i in range(30):
        _info = tarfile.TarInfo(f"a/{_i}.bin")
        _info.size = 60_000
        _tar.addfile(_info, io.BytesIO(os.urandom(60_000)))
_raw.seek(0)
with tarfile.open(fileobj=_raw) as _tar:
    assets = {m.name: _tar.extractfile(m).read() for m in _tar}
