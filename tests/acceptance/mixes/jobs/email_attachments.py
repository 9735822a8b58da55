# held_by: python
# holder: _payload | msg
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText


class Job:
    def __init__(self):
        self.msg, self.width = MIMEMultipart(), 100_000

    def step(self):
        msg = self.msg  # fix: msg = MIMEMultipart()
        msg.attach(MIMEText("r" * self.width, "plain", "us-ascii"))  # culprit
        self.multi = msg.is_multipart()
