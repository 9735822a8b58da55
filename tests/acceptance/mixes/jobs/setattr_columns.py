# held_by: python
# holder: results
import types

import numpy as np


class Job:
    def __init__(self):
        self.results, self.i = types.SimpleNamespace(), 0

    def step(self):
        self.i += 1
        spectrum = np.abs(np.fft.rfft(np.random.rand(25_000)))
        setattr(self.results, f"run_{self.i}", spectrum)  # fix: self.results.latest = spectrum
