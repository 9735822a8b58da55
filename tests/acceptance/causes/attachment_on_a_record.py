"""A search must keep a small record of each trial. One line hangs the trial's data on its record."""

import torch
from torch import nn


class Record:
    def __init__(self, number):
        self.number, self.score, self.notes = number, None, {}


class Search:
    def __init__(self):
        self.records = []

    def run(self, objective, count):
        for number in range(count):
            record = Record(number)
            self.records.append(record)
            record.score = objective(record)
        return min(self.records, key=lambda record: record.score)


def objective(record):
    data = torch.randn(1024, 256)
    record.notes["data"] = data  # culprit
    net = nn.Linear(256, 1)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.001 * (record.number + 1))
    for batch in data.split(64):
        optimizer.zero_grad()
        loss = net(batch).square().mean()
        loss.backward()
        optimizer.step()
    return loss.item()


print(Search().run(objective, 8).number)
