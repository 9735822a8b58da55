"""Background tasks take themselves out of their set."""

import asyncio


class Job:
    def __init__(self):
        self.loop, self.background = asyncio.new_event_loop(), set()

    async def deliver(self, body):
        for _ in range(6):
            await asyncio.sleep(0)
        return len(body)

    def step(self):
        task = self.loop.create_task(self.deliver(bytes(100_000)))
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        self.loop.run_until_complete(asyncio.sleep(0))
