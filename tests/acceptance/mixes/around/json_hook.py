import json

job = Job()


def on_record(record):
    job.step()
    return record["id"]


json.loads(json.dumps([{"id": i} for i in range(STEPS)]), object_hook=on_record)
