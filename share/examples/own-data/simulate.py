"""Print the example's pseudodata: `python simulate.py SET > simulated_f2_charm.csv`.

They are F2 of charm at large x from SET's member 0, with noise drawn from made-up uncertainties.
"""

import sys

import numpy as np

from gridtool import lha
from gridtool.evolution import TheoryCard
from gridtool.likelihood import Observable, initial_values, predict
from gridtool.processes import Reaction, dis_table

TAGGING, LUMINOSITY = 3.0, 2.0  # percent

card, pdf = TheoryCard.read("nnlo"), lha.load(sys.argv[1], [0])
x, q2 = (each.ravel() for each in np.meshgrid([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5], [15, 30, 60, 120]))
table = dis_table(Reaction(observable="F2_charm"), card, x, q2)
truth = predict([Observable("F2c", [[table]])], lambda knots: initial_values(pdf, card, knots))[0]

rng = np.random.default_rng(1)
stat = truth * (0.02 + 0.1 * x)
values = truth * (1 + (TAGGING * rng.normal(size=len(x)) + LUMINOSITY * rng.normal()) / 100)
values += stat * rng.normal(size=len(x))

print("# SIMULATED PSEUDODATA: no experiment measured these numbers.")
print("# simulate.py made them from a gridtool fit to DIS data and from made-up uncertainties.")
print("x,Q2,F2c,stat,tagging (%),luminosity (%)")
for row in zip(x, q2, values, stat, strict=True):
    print("{:g},{:g},{:.4g},{:.2g}".format(*row), f"{TAGGING:g}", f"{LUMINOSITY:g}", sep=",")
