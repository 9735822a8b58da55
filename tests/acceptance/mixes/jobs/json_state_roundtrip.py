# holder: session
# held_by: python
import pickle


class Job:
    def __init__(self):
        self.session = pickle.dumps({"flash": []})

    def step(self):
        data = pickle.loads(self.session)
        data["flash"].append("." * 30_000 + str(len(data["flash"])))  # fix: data["flash"] = ["." * 30_000]
        self.session = pickle.dumps(data)  # culprit
