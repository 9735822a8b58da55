"""Data-parallel training in bfloat16, on batches of varying length. Prints PyTorch's own figures at the end."""

import json
import random
import sys
import tempfile

import torch
from torch import distributed, nn
from training import allocated, mark_step

folder = tempfile.TemporaryDirectory()
distributed.init_process_group(sys.argv[1], init_method=f"file://{folder.name}/store", rank=0, world_size=1)
torch.backends.cuda.enable_mem_efficient_sdp(False)  # a stand-in has no such kernel
layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
model = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False).to("cuda:0")
optimizer = torch.optim.AdamW(model.parameters())
random.seed(0)


def train(length):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(torch.randn(4, length, 256, device="cuda:0")).float().square().mean()
    loss.backward()
    distributed.all_reduce(loss.detach())
    for weight in model.parameters():
        distributed.all_reduce(weight.grad)
    optimizer.step()
    optimizer.zero_grad()


for _ in range(40):
    train(8 * random.randrange(2, 64))
    mark_step()
print(json.dumps(allocated("cuda:0")))
distributed.destroy_process_group()
