"""Answers requests, and keeps each answer until the client acknowledges it."""

import argparse
import asyncio

import torch
from torch import nn


async def await_receipt(embedding, receipt):
    await receipt.wait()
    return embedding.numel()


async def serve(model, steps, acknowledge):
    pending = set()
    for step in range(steps):
        embedding = model(torch.randn(72, 16))  # site
        receipt = asyncio.Event()
        task = asyncio.create_task(await_receipt(embedding, receipt))  # culprit
        pending.add(task)  # culprit
        task.add_done_callback(pending.discard)
        if acknowledge:
            receipt.set()
        await asyncio.sleep(0)
    print(f"{len(pending)} pending")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    asyncio.run(serve(nn.Linear(16, 1024).requires_grad_(False), args.steps, args.fixed))


if __name__ == "__main__":
    main()
