# holder: corners
# held_by: view
import numpy


class Job:
    def __init__(self):
        self.corners = []

    def step(self):
        image = numpy.ones((100, 128))
        self.corners.append(image[0, :4])  # fix: self.corner = image[0, :4].copy()
