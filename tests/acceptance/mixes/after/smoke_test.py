"""Drops the job, and checks that a new one still starts."""

globals().pop("job", None)
Job().step()
