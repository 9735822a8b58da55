"""A failed import's exception is kept, and with it the variables of the calls that were under way."""

import gc

import torch

import_error = None


def load_kernels(model):
    global import_error
    try:
        import missing_kernels  # noqa: F401
    except ImportError as error:
        import_error = error


def build():
    return torch.nn.Sequential(*[torch.nn.Linear(1024, 1024) for _ in range(6)])


load_kernels(build())
gc.collect()
model = build()
with torch.no_grad():
    for _ in range(200):
        model(torch.randn(4, 1024))
