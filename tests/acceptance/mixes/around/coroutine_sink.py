def sink(job):
    try:
        while True:
            item = yield
            job.step()
    finally:
        print("closed")


def relay(target):
    while True:
        target.send((yield).strip())


_s = sink(Job())
next(_s)
_p = relay(_s)
next(_p)
for _line in (f" record {i} \n" for i in range(STEPS)):
    _p.send(_line)
