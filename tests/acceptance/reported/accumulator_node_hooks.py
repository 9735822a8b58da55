"""Runs short trials, each with a reducer that copies gradients into a flat bucket from node hooks."""

import argparse

import torch
from torch import nn


class Reducer:
    def __init__(self, model):
        self.model = model
        self.bucket = torch.zeros(262144)  # site
        self.accumulators, self.handles = [], []
        for parameter in model.parameters():
            node = parameter.view_as(parameter).grad_fn.next_functions[0][0]
            self.accumulators.append(node)
            self.handles.append(node.register_hook(self.on_grad_ready))  # culprit

    def on_grad_ready(self, grad_inputs, grad_outputs):
        grad = grad_outputs[0]
        if grad is not None:
            self.bucket[: grad.numel()] += grad.flatten()

    def run(self, batch):
        self.last_loss = self.model(batch).pow(2).mean()
        self.last_loss.backward()
        return self.last_loss.item()

    def close(self):
        for handle in self.handles:
            handle.remove()


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

for step in range(args.steps):
    reducer = Reducer(nn.Linear(32, 32))
    score = reducer.run(torch.randn(8, 32))
    if args.fixed:
        reducer.close()
    del reducer
print(f"last score {score:.4f}")
