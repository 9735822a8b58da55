class Job:
    def __init__(self):
        self.rows = []

    def step(self):
        if len(self.rows) == 4:
            self.written = len(b"".join(self.rows))
            self.rows = []
        self.rows.append(bytes(100_000))
