import timeit
import zlib

_sample = bytes(range(256)) * 200
best_level = min(range(1, 8), key=lambda lv: timeit.timeit(lambda: zlib.compress(_sample, lv), number=5))
