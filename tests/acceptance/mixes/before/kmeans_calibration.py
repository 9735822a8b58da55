import numpy as np

pts = np.random.default_rng(1).normal(size=(3000, 8))
centres = pts[:5].copy()
for _it in range(25):
    dist = ((pts[:, None] - centres[None]) ** 2).sum(-1)
    lab = dist.argmin(1)
    centres = np.array([pts[lab == c].mean(0) for c in range(5)])
