"""An engine that is in a cycle freezes the heap once it has started, so del and gc.collect() do not free it."""

import gc
import sys

import torch
from torch import nn

FIXED = "--fixed" in sys.argv


class Runner:
    def __init__(self):
        self.model = nn.Sequential(*[nn.Linear(1024, 1024) for _ in range(16)]).requires_grad_(False)  # site
        self.kv_cache = [torch.zeros(2, 2048, 1024) for _ in range(8)]  # site

    def execute(self, h, position):
        for cache in self.kv_cache:
            cache[0, position : position + len(h)] = h
        return self.model(h)


class Core:
    def __init__(self):
        self.runner = Runner()
        self.advance = self.plain_step  # culprit
        self.runner.execute(torch.zeros(4, 1024), 0)
        gc.collect()
        if not FIXED:
            gc.freeze()  # culprit

    def plain_step(self, h, position):
        return self.runner.execute(h, position)


class LLM:
    def __init__(self):
        self.core = Core()

    def generate(self, prompts, tokens=16):
        h, written = torch.randn(len(prompts), 1024), []
        for position in range(tokens):
            h = self.core.advance(h, position)
            written.append(h.argmax(-1).tolist())
        return written


prompts = ["one", "two", "three", "four"]
llm = LLM()
replies = llm.generate(prompts)
del replies, llm
gc.collect()

llm = LLM()
print(len(llm.generate(prompts)))
