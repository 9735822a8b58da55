"""Each request object refers to itself through a bound method, so its 4 MiB tensor waits for a collection."""

import torch


class Request:
    def __init__(self):
        self.image = torch.ones(1024, 1024)
        self.on_done = self.finish  # culprit

    def finish(self):
        return self.image.sum().item()


for _ in range(200):
    request = Request()
    request.on_done()
