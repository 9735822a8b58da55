# holder: readings
# held_by: python
# repeats: any
"""An array.array gains every block of samples."""

import array


class Job:
    def __init__(self):
        self.readings, self.size = array.array("d"), 100_000

    def step(self):
        block = bytes(self.size)
        self.readings.frombytes(block)  # fix: self.readings = array.array("d", block)
