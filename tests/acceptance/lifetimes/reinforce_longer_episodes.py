"""Healthy REINFORCE. Episodes get longer as the agent learns; log-probabilities are cleared after each."""

import random

import torch
from torch import nn

random.seed(0)
policy = nn.Sequential(nn.Linear(4, 128), nn.ReLU(), nn.Linear(128, 2))
optimizer = torch.optim.SGD(policy.parameters(), lr=1e-3)
log_probs = []
for episode in range(40):
    for _ in range(10 + 2 * episode + random.randrange(10)):
        scores = policy(torch.randn(4)).log_softmax(0)
        log_probs.append(scores[random.randrange(2)])
    loss = -torch.stack(log_probs).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    log_probs.clear()
