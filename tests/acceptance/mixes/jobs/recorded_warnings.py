# held_by: python
# holder: seen | log | _showwarnmsg_impl
import warnings


class Skew(UserWarning):
    pass


class Job:
    def __init__(self):
        self.ctx = warnings.catch_warnings(record=True)
        self.seen = self.ctx.__enter__()
        warnings.simplefilter("always", Skew)

    def step(self):
        block = bytearray(100_000)
        warnings.warn(Skew("clock skew", block), stacklevel=2)  # culprit
        self.count = len(self.seen)  # fix: self.seen.clear()
