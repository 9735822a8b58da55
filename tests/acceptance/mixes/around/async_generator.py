import asyncio
import contextlib


@contextlib.asynccontextmanager
async def span(name):
    yield {"name": name}


async def pages():
    for n in range(STEPS):
        await asyncio.sleep(0)
        yield n


async def crawl():
    job = Job()
    async for page in pages():
        async with span(f"page {page}"), asyncio.timeout(60):
            job.step()


asyncio.run(crawl())
