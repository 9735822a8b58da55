"""Trains through a custom Function whose backward calls a hand-written sparse product."""

import argparse
import ctypes

import torch

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.malloc.argtypes = [ctypes.c_size_t]
libc.free.argtypes = [ctypes.c_void_p]


def sparse_matvec(matrix, vector):
    rows, cols = matrix.indices()
    count = rows.numel()
    workspace = libc.malloc(count * 4)  # site culprit
    products = torch.frombuffer((ctypes.c_float * count).from_address(workspace), dtype=torch.float32)
    torch.mul(matrix.values(), vector[cols], out=products)
    result = torch.zeros(matrix.shape[0]).index_add_(0, rows, products)
    if args.fixed:
        libc.free(workspace)
    return result


class Smooth(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.stash = {"input": x}
        return torch.tanh(x)

    @staticmethod
    def backward(ctx, grad):
        x = ctx.stash["input"]
        del ctx.stash
        return sparse_matvec(mixing, grad * (1 - torch.tanh(x) ** 2))


parser = argparse.ArgumentParser()
parser.add_argument("--fixed", action="store_true")
parser.add_argument("--steps", type=int, default=30)
args = parser.parse_args()
torch.manual_seed(0)

size, entries = 4096, 131072
mixing = torch.sparse_coo_tensor(torch.randint(size, (2, entries)), torch.rand(entries) / 32, (size, size)).coalesce()
weights = torch.randn(size, requires_grad=True)
for step in range(args.steps):
    loss = Smooth.apply(weights).pow(2).mean()
    weights.grad = None
    loss.backward()
print(f"loss {loss.item():.4f}")
