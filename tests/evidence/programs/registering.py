"""Registers small hooks now and then in a long training run, in the way that the argument names."""

import sys

import torch
from torch import nn

model = nn.Sequential(*[nn.Sequential(nn.Linear(16, 16)) for _ in range(30)])
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
norms = {}


def note_norm(layer, inputs, output):
    norms[id(layer)] = output.norm().item()


def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.randn(8, 16)).sum().backward()
        optimizer.step()


def closure_on_one_layer(epoch):
    model[0].register_forward_hook(lambda *arguments: note_norm(*arguments))


def function_on_every_layer(epoch):
    for layer in model:
        layer.register_forward_hook(note_norm)


def function_on_every_weight(epoch):
    for weight in model.parameters():
        weight.register_hook(torch.nan_to_num)


def on_another_layer_each_time(epoch):
    model[epoch].register_forward_hook(lambda *arguments: note_norm(*arguments))


def on_every_layer_once_at_the_end(epoch):
    if epoch == 5:
        for layer in model:
            layer.register_forward_hook(lambda *arguments, scratch=bytes(9000 + epoch): note_norm(*arguments))


def removed_again(epoch):
    with model[epoch][0].register_forward_hook(note_norm):
        train(1)


register = globals()[sys.argv[1]]
for epoch in range(6):
    train(30)
    register(epoch)
model(torch.randn(8, 16))
