"""Draws each point of a result by itself, and saves the figure once."""

import io

import matplotlib
import torch
from matplotlib import pyplot

matplotlib.use("Agg")
figure, axes = pyplot.subplots()
for point in torch.randn(150, 2):
    axes.scatter(*point)
    axes.scatter(*(point * 2))
figure.savefig(io.BytesIO(), format="raw")
