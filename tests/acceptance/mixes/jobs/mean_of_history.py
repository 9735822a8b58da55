# holder: spectra
# held_by: python
import numpy as np


class Job:
    def __init__(self):
        self.spectra = []
        self.rng = np.random.default_rng(0)

    def step(self):
        spectrum = np.abs(self.rng.normal(size=12_500))
        self.spectra.append(spectrum)  # fix: self.spectra = self.spectra[-2:] + [spectrum]
        self.smooth = np.stack(self.spectra[-3:]).mean(0)
