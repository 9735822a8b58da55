import tempfile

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
            with tempfile.TemporaryFile() as file:
                torch.save(self.outputs, file)
