# holder: parser | defaults | default | inputs
# held_by: python
import argparse
import os


class Job:
    def __init__(self):
        self.parser = argparse.ArgumentParser()
        self.parser.add_argument("--name")
        self.parser.add_argument("--inputs", nargs="*", default=[])

    def step(self):
        args = self.parser.parse_args(["--name", "x"])
        args.inputs += [os.urandom(100_000)]  # fix: args.inputs = args.inputs + [os.urandom(100_000)]
        return len(args.inputs)
