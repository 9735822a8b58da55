"""Collects a model's outputs in several lists, and reads each in another way once it is complete."""

import io
import pickle

import numpy
import torch
from torch.jit._script import script  # newer releases have no torch.jit.script

model = torch.nn.Linear(16, 1024).requires_grad_(False)
batch = torch.ones(48, 16)


@script
def squash(tensor):
    return tensor * 2 + 1


saved, pickled, arrays, lists, items, shared, capsules, scripted = ([] for _ in range(8))
for _ in range(30):
    saved.append(model(batch))
    pickled.append(model(batch))
    arrays.append(model(batch))
    lists.append(model(batch))
    items.append(model(batch)[0, 0])
    shared.append(model(batch))
    capsules.append(model(batch))
    scripted.append(model(batch))

torch.save(saved, io.BytesIO())
pickle.dumps(pickled)
sum(tensor.numpy().sum() for tensor in arrays)
sum(tensor.tolist()[0][0] for tensor in lists)
sum(tensor.item() for tensor in items)
sum(numpy.from_dlpack(tensor).sum() for tensor in shared)
sum(torch.from_dlpack(torch.to_dlpack(tensor)).sum() for tensor in capsules)
sum(squash(tensor).sum() for tensor in scripted)
