"""An ordinary training loop with an ordinary leak. It knows nothing of leaktrace."""

import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Conv2d(3, 16, 3, padding=1)
        self.head = nn.Linear(16 * 32 * 32, 10)

    def forward(self, images):
        hidden = self.features(images).relu()
        return self.head(hidden.flatten(1))


def batch():
    return torch.randn(32, 3, 32, 32), torch.randint(10, (32,))


def main():
    torch.manual_seed(0)
    model = Classifier()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
    criterion = nn.CrossEntropyLoss()
    validation_losses = []

    for _ in range(60):
        images, labels = batch()
        optimizer.zero_grad()
        criterion(model(images), labels).backward()
        optimizer.step()

        images, labels = batch()
        loss = criterion(model(images), labels)
        validation_losses.append(loss)

    print(f"mean validation loss {sum(validation_losses) / len(validation_losses):.3f}")


if __name__ == "__main__":
    main()
