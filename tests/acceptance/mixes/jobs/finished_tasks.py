# holder: background
# held_by: python
"""Background tasks are put into a set, and nothing discards them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor


class Job:
    def __init__(self):
        self.loop, self.background = asyncio.new_event_loop(), set()

    async def fetch(self, size):
        await asyncio.sleep(0)
        return bytes(size)

    def step(self):
        task = self.loop.create_task(self.fetch(100_000))
        self.background.add(task)  # fix: self.background = {task}
        with ThreadPoolExecutor(1) as thread:  # the caller may be in a loop of its own
            thread.submit(self.loop.run_until_complete, task).result()
