"""A private, uncompiled copy of EKO's formula modules: `module(name)` gives one of `eko` or `ekore`."""

from gridtool.common.uncompiled import Uncompiled

# These packages' `__init__` only import siblings: the runner, or megabytes of N3LO formulae.
_LEFT_EMPTY = ("eko", "eko.io", "eko.quantities", "unpolarized.space_like")

module = Uncompiled(("eko", "ekore"), _LEFT_EMPTY).module
