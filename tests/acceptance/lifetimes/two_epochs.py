"""A CI run of two epochs. Each epoch's checkpoint stays in a list: 64 MiB an epoch."""

import copy

import torch

model = torch.nn.Linear(4096, 4096)
checkpoints = []
for epoch in range(2):
    for _ in range(10):
        model.bias.grad = None
        torch.autograd.backward(model(torch.randn(1, 4096)).sum(), inputs=[model.bias])
    checkpoints.append(copy.deepcopy(model.state_dict()))  # culprit
