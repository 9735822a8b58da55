import numpy as np

lat = np.random.default_rng(0).exponential(size=50_000)
print(np.percentile(lat, [50, 90, 99]), np.histogram(lat, 20)[0].max())
