# holder: audit
# held_by: python
class Job:
    def __init__(self):
        self.audit = []
        self.n = 0

    def note(self, what):
        self.audit.append(what)  # fix: self.audit[:] = [what]

    def step(self):
        self.n += 1
        match self.n % 8:
            case 0:
                self.note(bytearray(100_000))
            case 1:
                self.note("a" * (100_000 + self.n))
            case 2:
                self.note([None] * 12_500)
            case 3:
                self.note(b"b" * (100_000 + self.n))
            case 4:
                self.note(tuple([0] * 12_500))
            case 5:
                self.note(dict.fromkeys(range(1500)))
            case 6:
                self.note(set(range(1000)))
            case 7:
                self.note(1 << (750_000 + self.n))
