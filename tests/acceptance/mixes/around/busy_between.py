import json

job = Job()
for _ in range(STEPS):
    request = [json.dumps({"field": field}) for field in range(30)]
    job.step()
    response = bytes(500_000)
