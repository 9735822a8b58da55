import zlib

for _ in range(300):
    compressed = zlib.compress(bytes(20_000))
