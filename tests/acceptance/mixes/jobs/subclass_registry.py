# held_by: python
# holder: registry
import numpy as np


class Schema:
    registry = {}

    def __init_subclass__(cls, **kw):
        super().__init_subclass__(**kw)
        Schema.registry[id(cls)] = cls  # fix: Schema.registry[cls.__name__] = cls


class Job:
    def step(self):
        class Row(Schema):  # culprit
            defaults = np.ones(12_500)

        self.total = float(Row.defaults.sum())
