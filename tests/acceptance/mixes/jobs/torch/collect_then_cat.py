import torch
from work import batch, make_model

import __main__


class Job:
    def __init__(self):
        self.model, self.outputs = make_model(), []

    def step(self):
        with torch.no_grad():
            self.outputs.append(self.model(batch()))
        if len(self.outputs) == __main__.STEPS:
            self.score = torch.cat(self.outputs).mean().item()
