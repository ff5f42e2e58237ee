"""Mixture's fit to all the questions of a survey at once."""

from dataclasses import replace

import numpy as np

from nsum.arrays import Bools, Ints
from nsum.estimators import JointFit, as_frequencies, fit_mixtures
from nsum.survey.answers import Survey
from nsum.survey.findings import Kind


def fit_together(survey: Survey, rows: Ints, without: dict[str, Bools] | None = None) -> JointFit | None:
    """Mixture's fit of every question to some rows, less any answers marked in `without`.

    The arrays of its fits have an entry for each of `rows`. It is None if none of them has weight.
    """
    d, weights = survey.degrees.values, survey.weights[rows]
    if not weights.any():
        return None
    answers = {q: np.where(without[q], np.nan, y) if without else y.copy() for q, y in survey.answers.items()}
    # An impossible answer adds nothing to its own question, but tells against its respondent in the others.
    for found in survey.findings:
        if found.kind == Kind.ABOVE_DEGREE:
            answers[found.column][found.positions] = found.values
    y, d = np.column_stack([column[rows] for column in answers.values()]), d[rows]
    # Sums in a fixed order give the same last digit however the file is sorted.
    order = np.lexsort((weights, d, *y.T))
    back = np.argsort(order)
    joint = fit_mixtures(
        y[order], d[order], as_frequencies(weights[order]), estimated_degrees=survey.degrees.estimated
    )
    fits = tuple(replace(f, spoiled=f.spoiled[back], influence=f.influence[back]) for f in joint.questions)
    return replace(joint, questions=fits, careless=joint.careless[back])
