# held_by: python
# holder: _registry | finalize
import weakref


class Spool:
    def __init__(self):
        self.data = bytearray(100_000)
        self._fin = weakref.finalize(self, self.cleanup)  # fix: self._fin = weakref.finalize(self, int)

    def cleanup(self):
        self.data = None


class Job:
    def step(self):
        spool = Spool()
        spool.data[0] = 1
