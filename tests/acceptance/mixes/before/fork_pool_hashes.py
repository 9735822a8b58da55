import hashlib
import multiprocessing


def _digest(i):
    return hashlib.sha256(bytes([i]) * 200_000).hexdigest()


with multiprocessing.get_context("fork").Pool(2) as _pool:
    asset_digests = _pool.map(_digest, range(24), 1)
