# held_by: python
# holder: NOT_FOUND
NOT_FOUND = LookupError("no such row")


def fetch(key):
    page = bytearray(100_000)
    if page[key] == 0:
        raise NOT_FOUND  # fix: raise LookupError("no such row")
    return page


class Job:
    def step(self):
        try:
            fetch(3)  # culprit
        except LookupError:
            self.missed = True
