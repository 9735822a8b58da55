import json

for request_number in range(2_000):
    reply = json.loads(json.dumps({"number": request_number, "text": "word " * 200}))
