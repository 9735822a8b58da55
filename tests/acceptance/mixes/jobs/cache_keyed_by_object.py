# holder: compiled
# held_by: python
"""A cache never hits, since its keys are compared by identity."""


class Options:
    level = 3


class Job:
    def __init__(self):
        self.compiled, self.size = {}, 100_000

    def step(self):
        key = Options()  # fix: key = Options().level
        if key not in self.compiled:
            self.compiled[key] = bytearray(self.size)  # culprit
        return len(self.compiled[key])
