"""Captures a CUDA graph and replays it, and prints what PyTorch says is allocated at each step."""

import json

import torch
from training import allocated, mark_step, network

model = network("cuda:0")
batch = torch.randn(128, 256, device="cuda:0")
graph = torch.cuda.CUDAGraph()
with torch.no_grad():
    model(batch)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        output = model(batch)
    for _ in range(30):
        graph.replay()
        assert torch.allclose(output, model(batch.clone()), atol=1e-4)
        print(json.dumps({"cuda:0": allocated("cuda:0")}), flush=True)
        mark_step()
