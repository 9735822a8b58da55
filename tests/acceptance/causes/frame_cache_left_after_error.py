"""A video encoder empties its per-layer cache when it returns, but not when it fails. The server keeps the encoder,
so the failed job's features stay while other jobs run."""

import gc
import queue
import resource
import sys
import threading
import time

import torch
from torch import nn

FIXED = "--fixed" in sys.argv
resource.setrlimit(resource.RLIMIT_AS, (30 << 30, 30 << 30))  # so that the large job fails on any machine


class VideoEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.lift, self.layers = nn.Linear(3, 32), nn.ModuleList(nn.Linear(32, 32) for _ in range(12))
        self.forget()

    def forget(self):
        self.previous = [None] * len(self.layers)  # culprit

    def encode_frame(self, frame, previous):
        h = self.lift(frame.flatten(0, 1))
        for i, layer in enumerate(self.layers):
            earlier, previous[i] = previous[i], h.clone()  # site culprit
            h = layer(h if earlier is None else h + earlier).tanh_()
        return ((h @ h.T).softmax(-1) @ h).mean(0)

    def encode(self, video):
        self.forget()
        previous = [None] * len(self.layers) if FIXED else self.previous  # culprit
        latents = [self.encode_frame(frame, previous) for frame in video]
        self.forget()
        return torch.stack(latents)


class Executor:
    def __init__(self):
        self.loaded, self.history = {}, []

    def node(self, name, make):
        if name not in self.loaded:
            self.loaded[name] = make()
        return self.loaded[name]

    @torch.inference_mode()
    def execute(self, kind, side):
        try:
            if kind == "video":
                self.node("video", VideoEncoder).encode(torch.rand(5, side, side, 3))
            else:
                self.node("image", lambda: nn.Sequential(nn.Linear(3, 64), nn.GELU(), nn.Linear(64, 3)))(
                    torch.rand(side, side, 3)
                )
            self.history.append("done")
        except RuntimeError as error:
            self.history.append(str(error)[:60])


def work(jobs):
    executor = Executor()
    for job in iter(jobs.get, None):
        executor.execute(*job)
        gc.collect()
    print(executor.history)


jobs = queue.Queue()
worker = threading.Thread(target=work, args=(jobs,))
worker.start()
for job in [("video", 32), ("image", 256), ("video", 352), *[("image", 256)] * 6, None]:
    jobs.put(job)
    time.sleep(0.4)
worker.join()
