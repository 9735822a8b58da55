"""Streams a few tokens to each client, from a generator that is kept in case the client returns."""

import argparse

import torch
from torch import nn


def stream(encoder, decoder, prompt):
    memory = encoder(prompt)  # site
    for position in range(len(memory)):
        yield decoder(memory[position]).argmax().item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--steps", type=int, default=30)
    args = parser.parse_args()
    torch.manual_seed(0)

    encoder, decoder = nn.Embedding(100, 512), nn.Linear(512, 100)
    streams = {}
    with torch.no_grad():
        for client in range(args.steps):
            tokens = stream(encoder, decoder, torch.randint(100, (192,)))
            streams[f"client-{client}"] = tokens  # culprit
            reply = [next(tokens), next(tokens)]
            if args.fixed:
                tokens.close()
    print(reply)


if __name__ == "__main__":
    main()
