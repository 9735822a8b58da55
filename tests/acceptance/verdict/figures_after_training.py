"""Trains, and then draws a few figures that it never closes."""

import io

import matplotlib
import torch
from matplotlib import pyplot

matplotlib.use("Agg")
model = torch.nn.Linear(32, 32)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
losses = []
for _ in range(40):
    loss = model(torch.randn(8, 32)).square().mean()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
for values in (losses, model.bias.tolist(), model.weight[0].tolist(), model.weight[1].tolist()):
    pyplot.figure()
    pyplot.plot(values)
    pyplot.savefig(io.BytesIO(), format="raw")
