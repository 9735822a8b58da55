"""One step for each row of a CSV file, with a line of progress now and then."""

import csv
import io


def process_rows(text):
    job = Job()
    for row in csv.DictReader(io.StringIO(text)):
        job.step()
        if int(row["id"]) % 10 == 0:
            print(f"row {row['id']} of {STEPS}")


process_rows("id,name\n" + "".join(f"{n},user{n}\n" for n in range(STEPS)))
