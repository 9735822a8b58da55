from work import Trainer


class Job:
    def __init__(self):
        self.trainer = Trainer()
        self.average = {name: value.clone() for name, value in self.trainer.model.state_dict().items()}

    def step(self):
        self.trainer.train()
        for name, value in self.trainer.model.state_dict().items():
            self.average[name] = 0.99 * self.average[name] + 0.01 * value
