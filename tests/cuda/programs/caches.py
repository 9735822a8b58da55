"""Fills one of the caches that NVIDIA's libraries and PyTorch keep, with a new shape at each step."""

import sys

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def empty(*shape, **options):
    return torch.empty(*shape, device="cuda", **options)


def attention(step, length=None):
    query = empty(1, 2, length or 16 + 8 * step, 64, dtype=torch.bfloat16)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        functional.scaled_dot_product_attention(query, query, query)  # attention


def padded_attention(step):
    attention(step, 1024)


def convolution(step):
    functional.conv2d(empty(1, 8, 8, 8 + step), empty(8, 8, 3, 3))


def streams(step):
    with torch.cuda.stream(torch.cuda.Stream()):
        empty(64, 256) @ empty(256, 256)


def linear(step):
    for rows in range(16 * step, 16 * step + 16):
        functional.linear(empty(8 + rows, 64), empty(64, 64), empty(64))


def fft(step):
    torch.fft.fft(empty(64 + step, dtype=torch.complex64))


def kernels(step):
    empty(8 + step, 64) @ empty(64, 64)


work = globals()[sys.argv[1]]
for step in range(int(sys.argv[2])):
    work(step)
