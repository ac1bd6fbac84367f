"""A veto that makes a small fit behave as a large one does.

Among N replicas, m equal outliers lie sqrt((N - m) / m) standard deviations from the mean, however far they are.
So the 4-sigma veto, which clears a fit of 100, is blind to two in a fit of 25, whose variance they then inflate.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from gridtool.fit import ReplicaRecord
from gridtool.studies.folder import StudyFolder

if TYPE_CHECKING:
    from gridtool.fit.ensemble import Ensemble
    from gridtool.fit.problem import Problem

ROBUST_SIGMAS = 10.0
VETO = "t0 chi2 far above the median"
_LEAST_SAMPLE = 10  # Fewer replicas than this give no scale to judge by.


def without_strays(records: Sequence[ReplicaRecord], wanted: int) -> tuple[ReplicaRecord, ...]:
    """The records with the strays vetoed, and with member numbers for the first `wanted` that each fit keeps.

    A stray's t0 chi2 is over `ROBUST_SIGMAS` above its fit's median, by the median absolute deviation of all fits.
    """
    passed = [record for record in records if not record.veto]
    medians = {
        fit: np.median([record.chi2_t0 for record in passed if record.fit == fit])
        for fit in {record.fit for record in passed}
    }
    sigma = np.median([abs(record.chi2_t0 - medians[record.fit]) for record in passed]) / ndtri(0.75)
    limit = ROBUST_SIGMAS * sigma if len(passed) >= _LEAST_SAMPLE else np.inf
    judged, kept = [], Counter[int]()
    for record in records:
        veto = record.veto or (VETO if record.chi2_t0 - medians[record.fit] > limit else "")
        kept[record.fit] += not veto
        member = None if veto or kept[record.fit] > wanted else kept[record.fit]
        judged.append(replace(record, veto=veto, member=member))
    return tuple(judged)


def trained(
    study: StudyFolder, name: str, problem: "Problem", scheduler: str | None, title: str
) -> "Ensemble":
    """As `study.trained`, with spare replicas in every fit until each has enough that are not strays."""
    wanted = size = problem.runcard.replicas
    while True:
        ensemble = study.trained(name, problem, scheduler, title)
        records = without_strays(ensemble.records, wanted)
        least = min(Counter(record.fit for record in records if record.member).values())
        if least == wanted:
            return replace(ensemble, records=records)
        size += wanted - least
        problem = replace(problem, runcard=problem.runcard.model_copy(update={"replicas": size}))
