"""Scores folds on an executor, keeping only the numbers."""

from concurrent.futures import ThreadPoolExecutor


def score_fold(fold):
    return (bytes([fold]) * 400_000).count(1)


with ThreadPoolExecutor(2) as fold_workers:
    fold_scores = list(fold_workers.map(score_fold, range(30)))
