"""Loads a corpus, then checksums it in a forked pool."""

import multiprocessing
import zlib

corpus = []
for volume in range(40):
    corpus.append(bytes([volume]) * 80_000)


def checksum_volume(index):
    return zlib.crc32(corpus[index].upper())


with multiprocessing.get_context("fork").Pool(2) as checksum_pool:
    checksums = checksum_pool.map(checksum_volume, range(40))
