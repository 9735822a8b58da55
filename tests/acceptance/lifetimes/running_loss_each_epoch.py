"""running_loss += loss, set back to 0 at the start of each epoch, as in most tutorials."""

import torch
from torch import nn

model = nn.Sequential(*[nn.Sequential(nn.Linear(32, 32), nn.ReLU()) for _ in range(12)])
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
for epoch in range(4):
    running_loss = 0.0
    for batch in range(60):
        loss = model(torch.randn(16, 32)).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        running_loss += loss  # culprit
    print(epoch, float(running_loss) / 60)
