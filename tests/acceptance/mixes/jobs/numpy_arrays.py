# holder: history
# held_by: python
import numpy


class Job:
    def __init__(self):
        self.field, self.history = numpy.ones((100, 128)), []

    def step(self):
        self.field = self.field * 0.99 + 0.01  # culprit
        self.history.append(self.field)  # fix: self.mean = float(self.field.mean())
