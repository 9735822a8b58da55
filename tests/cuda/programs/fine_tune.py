"""Fine-tunes the upper half of a transformer, and prints PyTorch's own figures for each step."""

import json

import torch
from torch import nn
from training import allocated, mark_step


def fine_tune(steps, width, batch):
    """Yields after each step."""
    torch.backends.cuda.enable_mem_efficient_sdp(False)  # a stand-in has no such kernel
    layer = nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    model = nn.Sequential(nn.Embedding(8192, width), encoder, nn.Linear(width, 8192)).to("cuda:0")
    nn.ModuleList([model[0], encoder.layers[:3]]).requires_grad_(False)
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad])
    for _ in range(steps):
        tokens = torch.randint(8192, (batch, 256), device="cuda:0")
        nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()
        optimizer.zero_grad()
        yield


if __name__ == "__main__":
    for _ in fine_tune(steps=8, width=256, batch=8):
        print(json.dumps({"cuda:0": allocated("cuda:0")}), flush=True)
        mark_step()
