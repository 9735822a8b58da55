"""With persistent workers, each evaluation prepares a new loader that the accelerator keeps, and its worker processes
with it. The fix is a later release."""

import sys
import tempfile

import torch
from torch import nn

sys.modules["kernels"] = None  # an optional package whose newest release these releases cannot import
from transformers import Trainer, TrainingArguments  # noqa: E402


class Readings(torch.utils.data.Dataset):
    def __init__(self, count):
        self.values = torch.randn(count, 256)

    def __len__(self):
        return len(self.values)

    def __getitem__(self, i):
        return {"values": self.values[i], "labels": int(self.values[i, 0] > 0)}


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 2))

    def forward(self, values, labels):
        logits = self.body(values)
        return {"loss": nn.functional.cross_entropy(logits, labels), "logits": logits}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=8,
            eval_strategy="epoch",
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
            use_cpu=True,
            dataloader_num_workers=2,
            dataloader_persistent_workers=True,
        )
        trainer = Trainer(Classifier(), arguments, train_dataset=Readings(160), eval_dataset=Readings(64))
        trainer.train()  # site culprit
