"""The data set keeps 3 KiB of every sample, 96 KiB in each step. Needs torchvision: Compose calls our transform."""

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import Compose


def jitter(image):
    return image + 0.1 * torch.randn_like(image)


class Noise(Dataset):
    def __init__(self):
        self.seen, self.transform = [], Compose([jitter])

    def __len__(self):
        return 320

    def __getitem__(self, index):
        image = self.transform(torch.zeros(3, 16, 16))
        self.seen.append(image)  # culprit
        return image, index % 10


net = nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, 10))
optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
loader = DataLoader(Noise(), batch_size=32, num_workers=1, persistent_workers=True)
for epoch in range(3):
    for images, labels in loader:
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(images), labels).backward()
        optimizer.step()
