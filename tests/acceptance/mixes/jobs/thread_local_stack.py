# held_by: python
# holder: frames | stack
import contextlib

stack = []


@contextlib.contextmanager
def transaction():
    journal = {"before": bytearray(100_000)}
    stack.append(journal)  # culprit
    yield journal
    stack.pop()


class Job:
    def step(self):
        with contextlib.suppress(KeyError), transaction() as tx:
            self.v = tx["after"]  # fix: self.v = tx.get("after")
