"""Flattens nested samples for augmentation, with automatic garbage collection off for steady timing."""

import argparse
import gc

import torch


def flatten(sample):
    leaves = []

    def visit(node):  # culprit
        if isinstance(node, dict):
            for child in node.values():
                visit(child)
        else:
            leaves.append(node)  # culprit

    visit(sample)
    if args.fixed:
        visit = None
    return leaves


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

gc.disable()
for step in range(args.steps):
    image = torch.rand(3, 224, 224)  # site
    sample = {"image": image, "target": {"boxes": torch.rand(4, 4)}}
    total = sum(leaf.flip(-1).mean().item() for leaf in flatten(sample))
print(f"total {total:.4f}")
