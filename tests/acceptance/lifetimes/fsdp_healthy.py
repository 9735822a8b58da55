"""A healthy FSDP2 loop: two ranks on the CPU, over gloo on loopback."""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


def work(rank, store):
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    model = nn.Sequential(*[nn.Linear(16, 16) for _ in range(12)])
    for layer in model:
        fully_shard(layer, mesh=mesh)
    fully_shard(model, mesh=mesh)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(30):
        model(torch.randn(4, 16)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    dist.destroy_process_group()


torch.set_num_threads(1)
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
store = os.path.join(tempfile.mkdtemp(dir=os.getcwd()), "store")
torch.multiprocessing.start_processes(work, (store,), nprocs=2, start_method="fork")
