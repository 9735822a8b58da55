import unittest


class StepTest(unittest.TestCase):
    job = Job()

    def test_step(self):
        self.job.step()


suite = unittest.TestSuite(StepTest("test_step") for _ in range(STEPS))
assert unittest.TextTestRunner(verbosity=0).run(suite).wasSuccessful()
