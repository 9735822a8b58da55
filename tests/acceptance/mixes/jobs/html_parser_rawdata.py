# held_by: python
# holder: rawdata | parser
from html.parser import HTMLParser


class Job:
    def __init__(self):
        self.parser = HTMLParser()
        self.parser.feed("<html><script>")  # fix: self.parser.feed("<html>")
        self.n = 100_000

    def step(self):
        text = "x" * self.n
        self.parser.feed(text)  # culprit
