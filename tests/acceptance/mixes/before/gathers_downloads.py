"""Fetches files concurrently with asyncio."""

import asyncio


async def download_file(number):
    await asyncio.sleep(0)
    return bytes([number]) * 50_000


async def download_all():
    return await asyncio.gather(*(download_file(n) for n in range(50)))


downloads = asyncio.run(download_all())
