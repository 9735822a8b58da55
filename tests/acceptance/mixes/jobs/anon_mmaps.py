# holder: segments
# held_by: python
import mmap


class Job:
    def __init__(self):
        self.segments = {}
        self.n = 0

    def step(self):
        self.n += 1
        seg = mmap.mmap(-1, 102_400, flags=mmap.MAP_PRIVATE)
        seg.write(b"x" * 102_400)
        self.segments[self.n] = seg  # culprit
        self.segments.pop(str(self.n - 2), None)  # fix: self.segments.pop(self.n - 2, None)
