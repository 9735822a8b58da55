"""An asyncio service hands each request to one worker thread."""

import asyncio
from concurrent.futures import ThreadPoolExecutor


async def offload_requests():
    job = Job()
    with ThreadPoolExecutor(1) as worker:
        for _ in range(STEPS):
            await asyncio.get_running_loop().run_in_executor(worker, job.step)


asyncio.run(offload_requests())
