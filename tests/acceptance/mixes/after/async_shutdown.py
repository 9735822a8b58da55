import asyncio


async def _goodbye():
    await asyncio.gather(asyncio.sleep(0.01), asyncio.to_thread(print, "bye"))


asyncio.run(_goodbye())
