"""Steps a batch of simulated robots, writing a pretrained policy's output into a fixed buffer."""

import argparse

import torch
from torch import nn


class Controller:
    def __init__(self, robots):
        self.policy = nn.Sequential(nn.Linear(8, 512), nn.ReLU(), nn.Linear(512, 6)).eval()
        self.actions = torch.zeros(robots, 12)

    def act(self, observation):
        command = self.policy(observation)  # site
        if args.fixed:
            command = command.detach()
        self.actions[:, :6] = command  # culprit


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

controller = Controller(256)
for step in range(args.steps):
    controller.act(torch.randn(256, 8))
print(f"effort {controller.actions.abs().mean().item():.4f}")
