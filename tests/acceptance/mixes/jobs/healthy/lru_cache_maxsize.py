import functools


@functools.lru_cache(maxsize=128)
def thumbnail(number):
    return bytes(100_000)


class Job:
    def __init__(self):
        self.number = 0

    def step(self):
        self.number += 1
        thumbnail(self.number)
