"""Computes per-example gradient norms with hooks, and checks a held-out batch each step."""

import argparse

import torch
from torch import nn


def push_input(module, inputs, output):
    if args.fixed and not torch.is_grad_enabled():
        return
    module.pending_inputs.append(inputs[0].detach())  # culprit


def pop_input(module, grad_input, grad_output):
    x = module.pending_inputs.pop()
    module.example_norms = x.norm(dim=1) * grad_output[0].norm(dim=1)


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

body = nn.Sequential(nn.Linear(32, 1024), nn.ReLU())
head = nn.Linear(1024, 1)
head.pending_inputs = []
head.register_forward_hook(push_input)
head.register_full_backward_hook(pop_input)
for step in range(args.steps):
    head(body(torch.randn(128, 32))).pow(2).mean().backward()
    with torch.no_grad():
        held_out = body(torch.randn(128, 32))  # site
        error = head(held_out).pow(2).mean().item()
print(f"held-out error {error:.4f}, largest norm {head.example_norms.max().item():.4f}")
