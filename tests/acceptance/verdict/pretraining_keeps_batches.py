"""Denoising pre-training followed by supervised fine-tuning."""

import sys

import torch
from torch import nn


class Experiment:
    def __init__(self, fixed):
        self.encoder, self.decoder, self.head = nn.Linear(512, 64), nn.Linear(64, 512), nn.Linear(64, 2)
        self.opt = torch.optim.Adam(nn.ModuleList([self.encoder, self.decoder, self.head]).parameters())
        self.fixed, self.debug_views = fixed, []

    def update(self, loss):
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        return loss.item()

    def pretrain(self):
        for _ in range(30):
            x = torch.randn(128, 512)
            noisy = nn.functional.dropout(x, 0.3)
            if not self.fixed:
                self.debug_views.append(noisy)  # culprit
            self.update((self.decoder(self.encoder(noisy)) - x).square().mean())

    def finetune(self):
        for _ in range(120):
            x = torch.randn(32, 512)
            loss = self.update(nn.functional.cross_entropy(self.head(self.encoder(x)), (x[:, 0] > 0).long()))
        return loss


experiment = Experiment("--fixed" in sys.argv)
experiment.pretrain()
print(experiment.finetune())
