"""Saves its metrics as JSON, and reads them back."""

import json

saved_metrics = json.dumps([{"step": n, "loss": 1 / (n + 1)} for n in range(5000)])
assert len(json.loads(saved_metrics)) == 5000
