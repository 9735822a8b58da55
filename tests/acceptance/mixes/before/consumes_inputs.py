"""Unpacks archives, dropping each as it goes."""

import zlib

archives = [zlib.compress(bytes([n]) * 60_000) for n in range(80)]
unpacked = []
while archives:
    unpacked.append(zlib.decompress(archives.pop()))
