# holder: thumbnail
# held_by: python
import functools


@functools.cache  # fix: @functools.lru_cache(maxsize=4)
def thumbnail(number):
    return bytes(100_000)  # culprit


class Job:
    def __init__(self):
        self.number = 0

    def step(self):
        self.number += 1
        thumbnail(self.number)  # culprit
