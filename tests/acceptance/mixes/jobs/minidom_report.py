# holder: doc | root
# held_by: python
import base64
import os
from xml.dom import minidom


class Job:
    def __init__(self):
        self.doc = minidom.Document()
        self.root = self.doc.appendChild(self.doc.createElement("runs"))

    def step(self):
        run = self.doc.createElement("run")
        run.setAttribute("shot", base64.b64encode(os.urandom(75_000)).decode())
        self.root.appendChild(run)  # fix: run.unlink()
