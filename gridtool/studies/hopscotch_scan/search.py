"""The points of a span that a scan keeps, and the contours around them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gridtool.common.arrays import Floats, Ints
from gridtool.common.errors import InputError
from gridtool.common.progress import progress
from gridtool.studies.hopscotch_scan.profiling import FLAT, Profile, minimise, split_unseen
from gridtool.studies.hopscotch_scan.quadratics import Quadratics
from gridtool.studies.hopscotch_scan.result import CENTRE, MINIMUM, SAMPLE, Contour
from gridtool.studies.hopscotch_scan.sampling import leverage, ranked, sample
from gridtool.studies.hopscotch_scan.surface import Surface

MARGIN = 1e-3
"""How far below member 0's chi2 a PDF must be, so that it is still below once its file is rounded."""
EXACT = 5
"""How many of the PDFs are not random: the minimum, and the two extremes of each cross section."""

_CONTOUR_POINTS = 48
_IDLE = 0.01
"""The share of a cross section's error that may come from directions that the data do not see."""


@dataclass(frozen=True, eq=False)
class Findings:
    """`z[member, coordinate]` in rising `chi2[member]` after the centre; the rest as in `Hopscotch`."""

    z: Floats
    chi2: Floats
    roles: tuple[str, ...]
    leverage: Floats
    sampled: Ints
    drawn: int
    contours: tuple[Contour, ...]
    notes: tuple[str, ...]


def _unseen_notes(unseen: Floats, slopes: Floats) -> list[str]:
    """Directions that the data do not see, such as a photon's own, are held still. They must not move the plane."""
    if not unseen.size:
        return []
    fact = f"Along {unseen.shape[1]} of the {len(unseen)} directions, one sigma raises chi2 by under {FLAT:g}"
    if (np.linalg.norm(slopes @ unseen, axis=1) > _IDLE * np.linalg.norm(slopes, axis=1)).any():
        raise InputError(
            f"{fact}, yet the cross sections move, so the contours do not close. Select more data, or scan fewer "
            "directions with --eigenvectors."
        )
    return [f"{fact}, and the cross sections hardly move. Those directions are held at member 0."]


def search(
    surface: Surface,
    cross_sections: Quadratics,
    names: Sequence[str],
    members: int,
    directions: int,
    rises: Sequence[float],
    seed: int,
) -> Findings:
    """The minimum, the extremes, random points in the leading `directions`, and the contours at `rises`."""
    unseen = split_unseen(surface, np.eye(surface.size))[1]
    seen = np.eye(surface.size) - unseen @ unseen.T
    notes = _unseen_notes(unseen, cross_sections.linear[:, 1:])
    centre, least = np.zeros((1, surface.size)), minimise(surface)
    central, profile = float(surface(centre)[0]), Profile(surface, cross_sections, least)
    if not least.converged:
        notes.append("The search for the minimum did not converge: chi2 may go lower than is stated.")
    shifts, gain = leverage(surface, cross_sections), central - least.chi2
    shifts[np.diag(seen) < 0.1] = 0  # An eigenvector that is held still is sampled last.
    points: list[Floats] = [centre]
    roles, sampled, drawn = [CENTRE], np.zeros(0, int), 0
    if gain > 2 * MARGIN:
        points, roles, rises = [centre, least.z[None]], [CENTRE, MINIMUM], [*rises, gain]
        for name, normal in zip(names, np.eye(2), strict=True):
            for word, sign in (("lowest", -1), ("highest", 1)):
                if np.isfinite(z := profile.farthest(sign * normal, central - MARGIN)).all():
                    points, roles = [*points, z[None]], [*roles, f"{word} {name}"]
                else:
                    notes.append(f"The search for the {word} {name} did not converge: it is left out.")
        wanted, rng, order = members + 1 - len(roles), np.random.default_rng(seed), ranked(shifts)
        # If the leading eigenvectors gain nothing by themselves, the next ones join them.
        for count in range(min(directions, surface.size), surface.size + 1) if wanted else ():
            sampled = order[:count]
            z, drawn = sample(surface, seen[:, sampled], central - MARGIN, wanted, rng)
            if len(z):
                points, roles = [*points, z], roles + [SAMPLE] * len(z)
                break
        if len(roles) <= members:
            notes.append(
                f"Only {len(roles) - 1} of the {members} PDFs were found: few draws have so low a chi2."
            )

    contours: list[Contour] = []
    normals = profile.normals(_CONTOUR_POINTS)
    with progress("Profiling") as show:
        for rise in rises:
            show(len(contours) / len(rises))
            z = np.array([profile.farthest(normal, least.chi2 + rise) for normal in normals])
            contours.append(Contour(float(rise), rise - gain, cross_sections(z), z))
            if lost := np.count_nonzero(np.isnan(z[:, 0])):
                notes.append(
                    f"The contour {rise:g} above the minimum has gaps: {lost} of its points did not converge."
                )
            elif jumps := profile.jumps(z):
                notes.append(
                    f"The contour {rise:g} above the minimum may have a dent in {jumps} of its steps, where the "
                    "PDFs change abruptly. Its points are exact, but the line between those two can lie outside it."
                )

    z = np.vstack(points)
    chi2 = surface(z)
    rows = np.append(0, 1 + np.argsort(chi2[1:].round(4), kind="stable"))
    ordered = tuple(roles[row] for row in rows)
    return Findings(z[rows], chi2[rows], ordered, shifts, sampled, drawn, tuple(contours), tuple(notes))
