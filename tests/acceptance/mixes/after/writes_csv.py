import csv
import tempfile

with tempfile.TemporaryFile("w", newline="") as sheet:
    csv.writer(sheet).writerows([("steps", "status"), (STEPS, "done")])
