# steps: 200 1000
"""A scratch array is enlarged to fit the largest request, which comes early."""

import numpy


class Job:
    def __init__(self):
        self.scratch, self.number = numpy.empty(0), 0

    def step(self):
        self.number += 1
        request = numpy.ones(5000 * (self.number % 12 + 1))
        if len(request) > len(self.scratch):
            self.scratch = numpy.empty(len(request))
        self.scratch[: len(request)] = request
