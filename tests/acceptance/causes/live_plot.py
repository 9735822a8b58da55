"""Draws the latest outputs after each round of training, on one figure."""

import sys

import matplotlib
import torch
from matplotlib import pyplot

matplotlib.use("Agg")
model = torch.nn.Linear(32, 1)
figure, axes = pyplot.subplots()
for _ in range(30):
    outputs = model(torch.randn(4000, 32))
    outputs.sum().backward()
    if "--fixed" in sys.argv:
        axes.clear()
    axes.plot(outputs.detach().numpy())  # culprit
