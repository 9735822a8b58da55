# holder: table
# held_by: python
# steps: 16 40 100
import numpy


class Job:
    def __init__(self):
        self.table = numpy.zeros((0, 64))

    def step(self):
        rows = numpy.ones((100, 64))
        self.table = numpy.concatenate([self.table, rows])  # fix: self.table = rows
