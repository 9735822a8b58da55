# holder: parser | root
# held_by: python
# steps: 16 40 200
"""A streaming XML parser's root keeps every record."""

from xml.etree import ElementTree


class Job:
    def __init__(self):
        self.parser, self.size = ElementTree.XMLPullParser(["start"]), 100_000
        self.parser.feed("<feed>")
        self.root = next(self.parser.read_events())[1]

    def step(self):
        self.parser.feed(f"<entry>{'x' * self.size}</entry>")  # culprit
        for _, entry in self.parser.read_events():
            self.length = len(entry.text)  # fix: self.root.remove(entry)
