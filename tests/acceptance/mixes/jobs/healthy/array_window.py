# steps: 40 200 1000
"""An array.array is halved whenever it passes its limit."""

import array


class Job:
    def __init__(self):
        self.signal, self.size = array.array("h"), 100_000

    def step(self):
        self.signal.frombytes(bytes(self.size))
        if len(self.signal) >= 400_000:
            del self.signal[:200_000]
