"""Studies: short programs on top of the trainer and the likelihood. TensorFlow is imported only to train."""

from gridtool.studies.closures import ClosureResult, closure, read_closure
from gridtool.studies.compared import FormFit, MethodComparison, compare_methods, fit_form, read_form_fit
from gridtool.studies.futures import FutureResult, future
from gridtool.studies.hopscotch_scan import Hopscotch, hopscotch, read_hopscotch, write_hopscotch
from gridtool.studies.kinetic import KineticEnergy, kinetic_energy
from gridtool.studies.overfitting import Overfitting, overfit
from gridtool.studies.paper import HopscotchStudy, StudyCard, hopscotch_study
from gridtool.studies.search import Search, SearchResult, hyperopt
from gridtool.studies.toy import ToyComparison, ToySizes, toy_methods

__all__ = [
    "ClosureResult",
    "FormFit",
    "FutureResult",
    "Hopscotch",
    "HopscotchStudy",
    "KineticEnergy",
    "MethodComparison",
    "Overfitting",
    "Search",
    "SearchResult",
    "StudyCard",
    "ToyComparison",
    "ToySizes",
    "closure",
    "compare_methods",
    "fit_form",
    "future",
    "hopscotch",
    "hopscotch_study",
    "hyperopt",
    "kinetic_energy",
    "overfit",
    "read_closure",
    "read_form_fit",
    "read_hopscotch",
    "toy_methods",
    "write_hopscotch",
]
