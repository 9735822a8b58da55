import numpy as np

design = np.empty((0, 500))
for _fold in range(20):
    design = np.vstack([design, np.random.rand(20, 500)])
design -= design.mean(0)
