# held_by: python
# holder: audit | main
import itertools
import os


def packets():
    while True:
        yield os.urandom(100_000)


class Job:
    def __init__(self):
        self.main, self.audit = itertools.tee(packets())  # fix: self.main = packets()

    def step(self):
        packet = next(self.main)  # culprit
        self.first = packet[0]
