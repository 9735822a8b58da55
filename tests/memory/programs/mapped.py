"""Tensors in mappings of files. It leaves a snapshot, and prints what expect_freed said of a kept model."""

import pathlib
import sys
import tempfile

import leaktrace
import torch

WIDTH = 1024  # a weight has 4 MiB


def make():
    return torch.nn.Sequential(*[torch.nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4)])


def load(path):
    with torch.device("meta"):
        model = make()
    model.load_state_dict(torch.load(path, mmap=True), assign=True)
    return model


with tempfile.TemporaryDirectory() as folder:
    weights, table = pathlib.Path(folder, "weights.pt"), pathlib.Path(folder, "table")
    torch.save(make().state_dict(), weights)
    with table.open("wb") as file:
        file.truncate(1 << 30)
    try:
        with leaktrace.expect_freed():
            teacher = load(weights).requires_grad_(False)
    except AssertionError as error:
        print(error)
    with leaktrace.expect_freed():
        load(weights)
    student = load(weights)
    rows = torch.from_file(str(table), size=1 << 28)
    optimizer = torch.optim.SGD(student.parameters())
    shards = []
    for _ in range(12):
        batch = rows[:WIDTH]
        if len(sys.argv) > 1:
            shards.append(torch.load(weights, mmap=True))  # shards
            for shard in shards[-1].values():
                shard.mul_(2) if sys.argv[1] == "written" else shard.sum()
        (student(batch) - teacher(batch)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    leaktrace.snapshot("trained")
