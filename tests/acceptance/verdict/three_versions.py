"""Prints three packages' versions. The first look-up fills a cache, and each has temporaries."""

import importlib.metadata

for _step in range(16):
    block = bytearray(100_000)
for package in ("numpy", "torch", "pip"):
    print(package, importlib.metadata.version(package))
