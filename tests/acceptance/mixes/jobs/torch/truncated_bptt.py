# steps: 40 100
import torch


class Job:
    def __init__(self):
        self.cell = torch.nn.GRUCell(128, 128)
        self.optimizer = torch.optim.SGD(self.cell.parameters(), lr=0.01)
        self.hidden, self.loss, self.number = torch.zeros(64, 128), 0, 0

    def step(self):
        self.number += 1
        self.hidden = self.cell(torch.randn(64, 128), self.hidden)
        self.loss = self.loss + self.hidden.square().mean()
        if self.number % 4 == 0:
            self.optimizer.zero_grad()
            self.loss.backward()
            self.optimizer.step()
            self.hidden, self.loss = self.hidden.detach(), 0
