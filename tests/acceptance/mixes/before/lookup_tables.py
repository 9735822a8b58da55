import numpy as np

lut_sin = np.sin(np.linspace(0, 6.28, 60_000))
lut_cos = np.cos(np.linspace(0, 6.28, 60_000))
lut_gamma = np.linspace(0, 1, 65_536) ** 2.2
lut_log = np.log1p(np.arange(65_536))
lut_win = np.hanning(40_000)
lut_noise = np.random.default_rng(0).random(50_000)
