"""Keeps the exception of every ninth of 90 calls, which go through a decorator of PyTorch's."""

import torch

model = torch.nn.Linear(256, 4)


@torch.no_grad()
def score(number):
    batch = torch.randn(256, 256)
    scores = model(batch)
    if number % 9 == 4:
        raise ValueError(f"bad record {number}")
    return scores.sum().item()


def main():
    for number in range(90):
        try:
            score(number)
        except ValueError as error:
            failures.append(error)


failures = []
main()
