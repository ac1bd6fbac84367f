"""From kernels at the moments to kernels in x, or straight to their action on many inputs."""

import numpy as np

from gridtool.common.arrays import Floats, Ints
from gridtool.common.threads import on_all_cores
from gridtool.evolution.mellin import MOMENTS, Band, Complexes, weights


def _split(moments: Complexes) -> tuple[Floats, Floats]:
    """Kernels `[..., N]` as those that vary, `[..., 2 N]`, plus constants `[...]`, which only multiply x f."""
    constant = np.abs(moments - moments[..., :1]).max(axis=-1) < 1e-12
    varying = np.ascontiguousarray(np.where(constant[..., None], 0, moments))
    return varying.view(float), np.where(constant, moments[..., 0].real.round(12), 0)


def _fill_row(row: Floats, varying: Floats, bands: list[Band]) -> None:
    """Fill one output knot's `row[kernel, x_in]`, from `varying[kernel, 2 N]`."""
    for inputs, band in bands:
        np.matmul(varying[:, : band.shape[1]], band.T, out=row[:, inputs])


def invert(moments: Complexes, x: Floats, causal: bool = True) -> Floats:
    """Kernels `[..., x_out, x_in]` that act on x f at the knots `x`, from their values `[..., N]`.

    A `causal` kernel has no singularity right of the contour, so that each x is fed from higher x alone.
    """
    varying, constants = _split(moments.reshape(-1, len(MOMENTS)))
    kernels = np.zeros((len(varying), len(x), len(x)))
    for knot, bands in enumerate(weights(tuple(x), causal)):
        _fill_row(kernels[:, knot], varying, bands)
        kernels[:, knot, knot] += constants
    return kernels.reshape(*moments.shape[:-1], len(x), len(x))


def convolve(moments: Complexes, meets: Ints, xf: Floats, shares: Floats, x: Floats, causal: bool) -> Floats:
    """`[member, pid, x, scale]`: the sum over parts of `shares[pid, part]` times a kernel applied to an input.

    The input `xf[part, member, x]` meets the kernel `meets[part]` of `moments[kernel, scale, N]`. At each output
    knot this is a product of inputs, weights and moments, whose cheaper pair is multiplied first.
    """
    (kernels, scales, _), (parts, members, _) = moments.shape, xf.shape
    varying, constants = _split(moments)
    varying_by_part, all_bands = varying[meets].mT, weights(tuple(x), causal)
    result = np.empty((members, len(shares), len(x), scales))

    def inputs_first(knot: int) -> Floats:
        transform = np.zeros((parts * members, 2 * len(MOMENTS)))
        for inputs, band in all_bands[knot]:
            transform[:, : band.shape[1]] += xf.reshape(-1, len(x))[:, inputs] @ band
        kept = xf[:, :, knot, None] * constants[meets, None]
        return transform.reshape(parts, members, 2 * len(MOMENTS)) @ varying_by_part + kept

    def moments_first(knot: int) -> Floats:
        row = np.zeros((kernels, scales, len(x)))
        _fill_row(row.reshape(-1, len(x)), varying.reshape(kernels * scales, -1), all_bands[knot])
        row[..., knot] += constants
        first = min((inputs.start for inputs, _ in all_bands[knot]), default=knot)
        return xf[..., first:] @ row[meets, :, first:].mT

    def fill(knot: int) -> None:
        above = len(x) - knot
        few = parts * members * (above + scales) < kernels * scales * above
        by_part = inputs_first(knot) if few else moments_first(knot)
        np.matmul(shares, by_part.swapaxes(0, 1), out=result[:, :, knot])

    on_all_cores(fill, range(len(x)))
    return result
