"""Collects data frames and joins them. pandas.concat leaves a little on each part as it reads it."""

import pandas as pd
import torch

parts = []
for chunk in range(30):
    part = pd.DataFrame(torch.randn(500, 64).numpy())
    part["chunk"] = chunk
    parts.append(part)
print(pd.concat(parts).shape)
