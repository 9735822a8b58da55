"""Captures a graph for each batch size and replays them, or with --uncached captures one for each request."""

import sys

import torch
from training import network

model = network("cuda:0")
model(torch.zeros(1, 256, device="cuda:0"))


def capture(rows):
    inputs, graph = torch.zeros(rows, 256, device="cuda:0"), torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        hidden = model[0](inputs)
    return graph, inputs, hidden


graphs = []
for rows in range(512, 1024, 64):
    graphs.append(capture(rows))
for request in range(40):
    batch = torch.ones(512, 256, device="cuda:0")
    if "--uncached" in sys.argv:
        graphs.append(capture(512))
    graph, inputs, _ = graphs[request % 8]
    inputs[:512] = batch
    graph.replay()
print(torch.cuda.memory_allocated())
