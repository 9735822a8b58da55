"""Collects tensors that an operator fills in, or results that a pool's own thread unpickles, and then joins them."""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch


class Ones:
    def __reduce__(self):
        return torch.ones, (200, 200)


def make(kind):
    return Ones() if kind == "tensors" else np.ones((200, 200), np.float32)


kind, rows = sys.argv[1], []
if kind == "filled":
    for _ in range(60):
        rows.append(torch.rand(200, 200))
else:
    with ProcessPoolExecutor(1) as pool:
        for row in pool.map(make, [kind] * 60):
            rows.append(row)
(np if kind == "arrays" else torch).stack(rows)
