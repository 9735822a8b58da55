# held_by: python
# holder: trail | TRAIL | spans
class Local:
    spans = None


TRAIL = Local()


class Span:
    __slots__ = ("parent", "payload")

    def __init__(self, payload):
        self.payload = payload

    def __enter__(self):
        self.parent = TRAIL.spans  # culprit
        TRAIL.spans = self  # culprit
        return self

    def __exit__(self, kind, *rest):
        if kind is not None:  # fix: if True:
            TRAIL.spans = self.parent


class Job:
    def step(self):
        with Span(bytearray(100_000)) as span:
            span.payload[3] = 4
