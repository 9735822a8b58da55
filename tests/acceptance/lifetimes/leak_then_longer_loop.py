"""An integration test of two endpoints. The first leaks 1 MiB a request; the second is healthy and called more."""

import torch
from torch import nn

model = nn.Linear(64, 4096).eval()
sessions = {}


@torch.no_grad()
def upload(number):
    sessions[number] = model(torch.randn(64, 64))  # culprit
    return "ok"


@torch.no_grad()
def search():
    return model(torch.randn(4, 64)).argmax().item()


for number in range(60):
    upload(number)
for _ in range(2000):
    search()
