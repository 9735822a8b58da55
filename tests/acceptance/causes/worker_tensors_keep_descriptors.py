"""Each tensor from a worker keeps a descriptor of its shared memory."""

import torch

indices = []
for batch in torch.utils.data.DataLoader(range(300), batch_size=1, num_workers=1):
    indices.append(batch)
