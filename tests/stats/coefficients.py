"""Textbooks list each case's answers, and Jurat counts them by class."""

import numpy as np

from stats.agreement import ac1_of_counts, alpha_of_counts


def counts_by_class(cases, classes):
    counts = [
        np.bincount(np.array(answers, dtype=int), minlength=classes) for answers in cases if len(answers)
    ]
    return np.array(counts, dtype=int).reshape(-1, classes)


def gwet_ac1(cases, *, classes):
    return ac1_of_counts(counts_by_class(cases, classes))


def krippendorff_alpha(cases, *, classes, **options):
    return alpha_of_counts(counts_by_class(cases, classes), **options)
