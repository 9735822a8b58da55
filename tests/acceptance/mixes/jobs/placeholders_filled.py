# holder: outputs
# held_by: python
"""A very long list of None is overwritten with one result a step."""


class Job:
    def __init__(self):
        self.outputs, self.number, self.size = [None] * 100_000, 0, 100_000

    def step(self):
        output = bytes(self.size)  # culprit
        self.outputs[self.number] = output  # fix: self.outputs[self.number] = len(output)
        self.number += 1
