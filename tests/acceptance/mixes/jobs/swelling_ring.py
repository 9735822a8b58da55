# holder: prompts
# held_by: python
# steps: 16 40 100
import collections


class Job:
    def __init__(self):
        self.prompts = collections.deque([b""], maxlen=3)

    def step(self):
        prompt = self.prompts[-1] + bytes(50_000)  # fix: prompt = self.prompts[-1][:100] + bytes(50_000)
        self.prompts.append(prompt)  # culprit
