import numpy as np


def fall(history, name):
    """The loss over the last fifth of a run, as a share of that over its first tenth."""
    values = [row[name] for row in history]
    return np.mean(values[-len(values) // 5 :]) / np.mean(values[: len(values) // 10 + 1])
