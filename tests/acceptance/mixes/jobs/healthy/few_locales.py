# steps: 40 200 1000
"""A cache without a bound has only eight possible keys."""

import functools


@functools.cache
def translations(locale):
    return bytes([locale]) * 100_000


class Job:
    number = 0

    def step(self):
        self.number += 1
        self.page = translations(self.number % 8).upper()
