"""Serves requests on a pool's thread, which notes its intermediate results for error messages."""

import argparse
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

CONTEXT = threading.local()


def start_worker():
    CONTEXT.trail = []


@torch.no_grad()
def handle(model, request, forget):
    hidden = model[0](request)  # site
    CONTEXT.trail.append(hidden)  # culprit
    answer = model[1](hidden).mean().item()
    if forget:
        CONTEXT.trail.clear()
    return answer


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    model = nn.Sequential(nn.Linear(32, 1024), nn.Linear(1024, 2))
    with ThreadPoolExecutor(1, initializer=start_worker) as pool:
        for step in range(args.steps):
            answer = pool.submit(handle, model, torch.randn(80, 32), args.fixed).result()
    print(f"answer {answer:.4f}")


if __name__ == "__main__":
    main()
