# holder: state | previous
# held_by: python
import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True, slots=True)
class State:
    grid: object
    tick: int = 0
    previous: object = None


class Job:
    def __init__(self):
        self.state = State(np.ones((112, 112)))

    def step(self):
        old = self.state
        grid = 0.5 * (np.roll(old.grid, 1, 0) + np.roll(old.grid, -1, 1))
        self.state = dataclasses.replace(old, grid=grid, previous=old)  # fix: self.state = State(grid, old.tick)
