# steps: 16 40 200
"""Each generation is cloned by pickle, and the worse half is dropped."""

import pickle


class Job:
    def __init__(self):
        self.population = [bytearray([n]) * 10_000 for n in range(20)]

    def step(self):
        parents = self.population[-10:]
        self.population = parents + pickle.loads(pickle.dumps(parents))
