import gc

routes = [{"path": f"/api/{n}", "acl": list(range(20))} for n in range(4000)]
gc.collect()
gc.freeze()
gc.set_threshold(5000, 10, 10)
