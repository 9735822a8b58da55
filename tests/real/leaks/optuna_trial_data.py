"""Each trial hangs its data on its record, which the study must keep."""

import sys

import optuna
import torch
from torch import nn

optuna.logging.set_verbosity(optuna.logging.ERROR)


def objective(trial):
    data = torch.randn(1024, 256)
    if "--fixed" not in sys.argv:
        trial.set_user_attr("data", data)  # culprit
    net = nn.Linear(256, 1)
    optimizer = torch.optim.SGD(net.parameters(), lr=trial.suggest_float("lr", 1e-4, 1e-2))
    for batch in data.split(128):
        optimizer.zero_grad()
        loss = net(batch).square().mean()
        loss.backward()
        optimizer.step()
    return loss.item()


study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
study.optimize(objective, n_trials=16)
print(study.best_value)
