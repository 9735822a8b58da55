"""Fits an autoencoder with Lightning, and logs the spread of its reconstructions after each epoch."""

import argparse

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader


class Autoencoder(lightning.LightningModule):
    def __init__(self, clear):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(1024, 32), nn.ReLU(), nn.Linear(32, 1024))
        self.clear = clear
        self.reconstructions = []

    def training_step(self, batch):
        reconstruction = self.layers(batch)  # site
        self.reconstructions.append(reconstruction.detach())  # culprit
        loss = nn.functional.mse_loss(reconstruction, batch)
        self.log("train_loss", loss, on_epoch=True, prog_bar=True)
        return loss

    def validation_step(self, batch):
        self.log("validation_loss", nn.functional.mse_loss(self.layers(batch), batch))

    def on_train_epoch_end(self):
        self.log("spread", torch.cat(self.reconstructions).std())
        if self.clear:
            self.reconstructions.clear()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--leak", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(0)

    model = Autoencoder(clear=not args.leak)
    training, validation = (DataLoader(torch.randn(32 * batches, 1024), batch_size=32) for batches in (10, 2))
    trainer = lightning.Trainer(max_epochs=4, accelerator="cpu", log_every_n_steps=5)
    trainer.fit(model, training, validation)


if __name__ == "__main__":
    main()
