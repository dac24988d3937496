"""Coverage of the inequality indices' intervals, on real skewed Dice values."""

import numpy as np
import pandas as pd

from benchmarks.common import DATA, print_table
from evenscan.stats.bootstrap import PatientDraws
from evenscan.stats.inequality import INDICES, inequality


def coverage(pool, n_patients, n_trials):
    rng = np.random.default_rng(0)

    def measure(values):
        draws = PatientDraws(len(values), n_resamples=500, rng=rng)
        return inequality(values, np.arange(len(values)), draws, higher_is_better=True)

    truth = measure(pool).estimate
    trials = (measure(rng.choice(pool, n_patients)) for _ in range(n_trials))
    return np.mean([(found.low <= truth) & ~(found.high < truth) for found in trials], axis=0)


def main():
    pool = pd.read_csv(DATA / "mama-mia/nnunet_cv_per_case.csv").dice.to_numpy()
    rows = ([n, *(f"{share:.1%}" for share in coverage(pool, n, 1000))] for n in (30, 100, 500))
    print_table("Inequality: coverage of 95% intervals", ["patients", *INDICES], rows)


if __name__ == "__main__":
    main()
