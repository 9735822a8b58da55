"""Parses a file of JSON lines."""

import json

json_line = json.dumps({"tokens": list(range(300, 900)), "label": "spam"})
examples = []
for raw_line in [json_line] * 150:
    examples.append(json.loads(raw_line))
