"""Which way each symmetric eigenvector points. The PDFs' covariance is the same either way."""

import numpy as np

from gridtool.common.arrays import Floats
from gridtool.ensembles.accuracy import Moments, tuning_moments
from gridtool.ensembles.products import factors, products
from gridtool.lha import PDFSet


def away_from_zero(pdf: PDFSet, directions: Floats) -> Floats:
    """`directions[k, direction]`, each with the sign for which less of the width lies below zero."""
    _, moments = tuning_moments(pdf)
    width = moments.width[moments.varies]
    room, shifts = moments.centre[moments.varies].clip(0), directions @ moments.deviations[:, moments.varies]
    up, down = (((np.maximum(sign * shifts, -room) / width) ** 2).sum(axis=1) for sign in (1, -1))
    return np.where(up >= down, 1, -1)[:, None] * directions


def balanced(pdf: PDFSet, directions: Floats) -> Floats:
    """`directions[k, direction]`, with the signs that best keep the widths of products of two PDFs.

    A member moves a cross section by a linear and a quadratic term, and only the first changes sign with it.
    Arbitrary signs leave the Z's width wrong by up to a few per cent. One is flipped at a time, while that helps.
    """
    xf = factors(pdf)
    linear, wanted = Moments.of(pdf, xf), Moments.of(pdf, products(xf))
    steps, middle = np.tensordot(directions, linear.deviations, 1), products(linear.centre[None])
    up, down = (
        ((products(linear.centre + sign * steps) - middle)[:, wanted.varies] / wanted.width[wanted.varies])
        ** 2
        for sign in (1, -1)
    )
    signs, odd, even = np.ones(len(steps)), (up - down) / 2, (up + down).sum(axis=0) / 2 - 1
    while True:
        excess = even + signs @ odd
        flipped = ((excess - 2 * signs[:, None] * odd) ** 2).sum(axis=1)
        if not flipped.min() < 0.999 * (excess**2).sum() - 1e-12:
            return signs[:, None] * directions
        signs[flipped.argmin()] *= -1
