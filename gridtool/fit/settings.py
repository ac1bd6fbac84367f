"""The settings of a fit. The defaults are the NNPDF4.0 method (arXiv:2109.02653)."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from gridtool.common.errors import InputError, did_you_mean
from gridtool.common.settings import Settings, validate
from gridtool.likelihood.selection import DatasetInput, Selection
from gridtool.tables import Theory


def _ordered(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] > limits[1]:
        raise ValueError(f"the range {list(limits)} runs backwards. Put the lower end first.")
    return limits


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Seed = Annotated[int, Field(ge=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Activation = Literal["tanh", "sigmoid"]
Initializer = Literal["glorot_normal", "glorot_uniform"]
Optimizer = Literal["Nadam", "Adam", "RMSprop", "Adadelta"]


class Exponents(Settings):
    """The ranges of alpha and beta in x f = A x^(1 - alpha) (1 - x)^beta NN(x)."""

    smallx: Range
    largex: Range

    @field_validator("largex")
    @classmethod
    def _vanishes_at_one(cls, limits: Range) -> Range:
        if limits[0] <= 0:
            raise ValueError("beta must be positive, so that the PDF vanishes at x = 1.")
        return limits


NNPDF40_EXPONENTS = {
    "sng": Exponents(smallx=(1.089, 1.119), largex=(1.475, 3.119)),
    "g": Exponents(smallx=(0.7504, 1.098), largex=(2.814, 5.669)),
    "v": Exponents(smallx=(0.479, 0.7384), largex=(1.549, 3.532)),
    "v3": Exponents(smallx=(0.1073, 0.4397), largex=(1.733, 3.458)),
    "v8": Exponents(smallx=(0.5507, 0.7837), largex=(1.516, 3.356)),
    "t3": Exponents(smallx=(-0.4506, 0.9305), largex=(1.745, 3.424)),
    "t8": Exponents(smallx=(0.5877, 0.8687), largex=(1.522, 3.515)),
    "t15": Exponents(smallx=(1.089, 1.141), largex=(1.492, 3.222)),
}


class Network(Settings):
    """The parametrisation. `nodes` and `activations` (tanh if left out) are those of the hidden layers.

    The theory decides whether charm is fitted; `charm` only refuses a theory that decides otherwise.
    """

    nodes: tuple[Count, ...] = Field((25, 20), min_length=1)
    activations: tuple[Activation, ...] | None = None
    initializer: Initializer = "glorot_normal"
    charm: Literal["fitted", "perturbative"] | None = None
    exponents: dict[str, Exponents] = NNPDF40_EXPONENTS

    @field_validator("exponents")
    @classmethod
    def _every_flavour(cls, given: dict[str, Exponents]) -> dict[str, Exponents]:
        for name in given.keys() - NNPDF40_EXPONENTS.keys():
            known = did_you_mean(name, NNPDF40_EXPONENTS) or f" Known: {', '.join(NNPDF40_EXPONENTS)}."
            raise ValueError(f"unknown flavour '{name}'.{known}")
        return NNPDF40_EXPONENTS | given

    @model_validator(mode="after")
    def _one_activation_a_layer(self) -> Self:
        if self.activations is not None and len(self.activations) != len(self.nodes):
            raise ValueError(f"give one activation for each of the {len(self.nodes)} hidden layers.")
        return self


class Multiplier(Settings):
    """How a constraint's lambda grows every 100 epochs; what is left out follows from `maxlambda`."""

    initial: Positive | None = None
    multiplier: Positive | None = None


class Training(Settings):
    """The optimiser, the split into training and validation, and stopping."""

    epochs: Count = 17000
    optimizer: Optimizer = "Nadam"
    learning_rate: Positive = 2.621e-3
    clipnorm: Positive = 6.073e-6
    stopping_patience: Fraction = 0.1
    threshold_chi2: Positive = 3.5
    threshold_positivity: Positive = 1e-6
    positivity: Multiplier = Multiplier(initial=184.8)
    integrability: Multiplier = Multiplier(initial=10)
    diagonal_basis: bool = True
    diagonal_frac: Fraction = 0.75
    pseudodata: Literal["t0", "experimental", "none"] = "t0"
    tolerance: Annotated[float, Field(ge=0, le=0.2)] = 0.05


class Seeds(Settings):
    """The seeds of the split, of the networks' starting points, and of the pseudodata."""

    split: Seed
    network: Seed
    pseudodata: Seed

    @model_validator(mode="before")
    @classmethod
    def _one_for_all(cls, data: Any) -> Any:
        return dict.fromkeys(cls.model_fields, data) if isinstance(data, int) else data


class Runcard(Settings):
    """All that defines a fit, besides the contents of its theory folder and its t0 set."""

    description: str = "A neural-network fit made with gridtool"
    data: Selection
    theory: str | None = None
    t0: str | None = None
    replicas: Count = 100
    seed: Seeds = Seeds(split=1, network=1, pseudodata=1)
    network: Network = Network()
    training: Training = Training()

    @model_validator(mode="after")
    def _one_kind_of_split(self) -> Self:
        for entry in self.data.datasets:
            if self.training.diagonal_basis and entry.frac != DatasetInput.model_fields["frac"].default:
                raise ValueError(
                    f"'frac' of {entry.dataset} has no effect when eigenmodes are split. "
                    "Set training.diagonal_basis to false, or use training.diagonal_frac."
                )
        return self

    @property
    def selection(self) -> Selection:
        """The datasets, cuts and constraints."""
        return self.data

    def override(
        self,
        *,
        replicas: int | None = None,
        epochs: int | None = None,
        seed: int | None = None,
        theory: str | Path | None = None,
    ) -> Self:
        """A copy with the given settings replaced."""
        given = {"replicas": replicas, "seed": seed, "theory": theory and str(Path(theory).resolve())}
        keys = self.model_dump() | {key: value for key, value in given.items() if value is not None}
        keys["training"]["epochs"] = self.training.epochs if epochs is None else epochs
        return validate(type(self), keys, "")

    def theory_folder(self) -> Theory:
        """The theory that the runcard names."""
        if self.theory is None or (self.theory.isdigit() and not Path(self.theory).is_dir()):
            raise InputError(
                f"No folder is known for the runcard's theory, {self.theory}. Give one with --theory."
            )
        return Theory(self.theory)
