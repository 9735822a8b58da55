import asyncio

job, ev_loop = Job(), asyncio.new_event_loop()


def tick(n):
    job.step()
    if n > 1:
        ev_loop.call_later(0.0003, tick, n - 1)
    else:
        ev_loop.stop()


ev_loop.call_soon(tick, STEPS)
ev_loop.run_forever()
ev_loop.close()
