import xml.sax


class Feed(xml.sax.ContentHandler):
    def __init__(self):
        self.job = Job()

    def startElement(self, name, attrs):
        if name == "item":
            self.job.step()


feed = Feed()
xml.sax.parseString(b"<r>" + b"<item id='1'><t>x</t></item>" * STEPS + b"</r>", feed)
