import numpy as np

job = Job()


def score_row(row):
    job.step()
    return row.sum()


row_scores = np.apply_along_axis(score_row, 1, np.ones((STEPS, 6)))
