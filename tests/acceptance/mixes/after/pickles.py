import pickle

saved = pickle.dumps({"steps": STEPS, "weights": bytes(2_000_000)})
