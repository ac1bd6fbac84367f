"""A fit's `run/` folder: its settings, its checkpoint and its records."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import yaml

from gridtool import __version__
from gridtool.common.cache import load_arrays, save_arrays
from gridtool.common.errors import InputError
from gridtool.common.files import replacing
from gridtool.fit.records import FitResult, ReplicaRecord, Summary, TuningStep
from gridtool.fit.runcard import read_runcard
from gridtool.fit.settings import Runcard
from gridtool.fit.state import Replicas
from gridtool.lha.output import set_name

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    """The run of the fit whose set is, or will be, in `folder`."""

    folder: Path

    def path(self, name: str) -> Path:
        """A file of the run."""
        return self.folder / "run" / name

    @property
    def started(self) -> bool:
        """Whether a fit has begun here."""
        return self.path("run.json").exists()

    @property
    def finished(self) -> bool:
        """Whether its set is whole. The folder may have been renamed since."""
        return self.started and self.path("result.json").exists() and any(self.folder.glob("[!.]*.info"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other fits out of this folder."""
        try:
            with filelock.FileLock(self.path("lock"), timeout=0):
                yield
        except filelock.Timeout:
            raise InputError(
                f"Another fit is running in {self.folder}. Wait for it, or choose another folder."
            ) from None

    def start(self, runcard: Runcard, inputs: Mapping[str, str]) -> None:
        """Record the settings, and the digests of the inputs."""
        self._write(
            "runcard.yml",
            yaml.safe_dump(runcard.model_dump(mode="json"), sort_keys=False, default_flow_style=None),
        )
        self._write(
            "run.json",
            json.dumps({"format": FORMAT_VERSION, "gridtool": __version__, "inputs": inputs}, indent=1),
        )

    def require_own(self) -> None:
        """Refuse a `run` that no fit made. One that was killed while it started has left its lock."""
        place = self.folder / "run"
        if self.started or not place.exists():
            return
        files = {path.name for path in place.glob("[!.]*")} if place.is_dir() else {place.name}
        if files not in (set(), {"lock"}, {"lock", "runcard.yml"}):
            raise InputError(
                f"{place} is not a fit's, and is left as it is, even with --force. Choose a new or empty folder."
            )

    def move_beside(self, folder: Path) -> Path:
        """Move an unfinished run into a new folder beside `folder`, and return that."""
        new = Path(tempfile.mkdtemp(prefix=f"{set_name(folder)}-stopped-", dir=folder.resolve().parent))
        (self.folder / "run").rename(new / "run")
        with suppress(OSError):
            self.folder.rmdir()
        return new

    def runcard(self) -> Runcard:
        """The settings, with every default written out, and with the t0 set and exponents that tuning reached."""
        runcard, steps = self._asked(), self.tuning()
        if not steps:
            return runcard
        t0 = self.t0_folder(len(steps))
        return runcard.with_exponents(steps[-1].exponents).model_copy(
            update={"t0": str(t0)} if t0.exists() else {}
        )

    def differences(self, runcard: Runcard, inputs: Mapping[str, str]) -> list[str]:
        """The settings and inputs in which this run differs. Where the inputs lie does not count."""
        stored = self._stamp()["inputs"]
        old, new = (card.model_dump(exclude={"theory", "t0", "data"}) for card in (self._asked(), runcard))
        return _changed_keys(old, new) or [
            name for name in sorted({*stored, *inputs}) if stored.get(name) != inputs.get(name)
        ]

    def tuning(self) -> list[TuningStep]:
        """The short fits so far."""
        stored = self._read("tuning.json")["steps"] if self.path("tuning.json").exists() else []
        return [TuningStep(**step) for step in stored]

    def save_tuning(self, steps: Sequence[TuningStep]) -> None:
        """Store the short fits, once the last one's t0 is whole."""
        self._write("tuning.json", json.dumps({"steps": list(map(asdict, steps))}, indent=1))

    def t0_folder(self, step: int) -> Path:
        """The one-member set that a short fit, counted from 1, gave as t0."""
        return self.path(f"t0-{step}")

    def save_checkpoint(self, replicas: Replicas, seconds: float) -> None:
        """Store where training stands, and how long it has taken."""
        save_arrays(self.path("checkpoint.npz"), {**replicas.arrays(), "seconds": np.array(seconds)})

    def checkpoint(self) -> tuple[Replicas, float] | None:
        """What `save_checkpoint` last stored. Without one, or with a damaged one, the same fit starts again."""
        self._stamp()
        arrays = load_arrays(self.path("checkpoint.npz"))
        return None if arrays is None else (Replicas.from_arrays(arrays), float(arrays["seconds"]))

    def save_result(
        self, summary: Summary, records: tuple[ReplicaRecord, ...], draws: Mapping[str, np.ndarray]
    ) -> None:
        """Store the figures, and each replica's mask and pseudodata."""
        save_arrays(self.path("draws.npz"), draws)
        self._write(
            "result.json",
            json.dumps({"summary": asdict(summary), "records": list(map(asdict, records))}, indent=1),
        )

    def result(self) -> FitResult:
        """The figures of a finished fit."""
        self._stamp()
        if not self.finished:
            raise InputError(
                f"The fit in {self.folder} has not finished. Run its command again to resume it."
            )
        stored = self._read("result.json")
        return FitResult(
            self.folder, Summary(**stored["summary"]), tuple(ReplicaRecord(**r) for r in stored["records"])
        )

    def _asked(self) -> Runcard:
        self._stamp()
        return read_runcard(self.path("runcard.yml"))

    def _stamp(self) -> dict[str, Any]:
        if not self.started:
            raise InputError(
                f"{self.folder} holds no fit: it has no run/run.json. Give the folder of a fitted set."
            )
        stamp = self._read("run.json")
        if stamp["format"] > FORMAT_VERSION:
            raise InputError(
                f"{self.folder} was made by gridtool {stamp['gridtool']}, in a newer format. Upgrade gridtool."
            )
        return stamp

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return json.loads(self.path(name).read_bytes())
        except ValueError as error:
            raise InputError(
                f"{self.path(name)} is damaged ({error}). Restore it, or fit into another folder."
            ) from None

    def _write(self, name: str, text: str) -> None:
        with replacing(self.path(name)) as scratch:
            scratch.write_text(text, encoding="utf-8")


def _changed_keys(old: Any, new: Any, key: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            found
            for name in old | new
            for found in _changed_keys(old.get(name), new.get(name), f"{key}.{name}")
        ]
    return [] if old == new else [key[1:]]


def read_fit(folder: str | Path) -> FitResult:
    """The summary and the per-replica records of a finished fit."""
    return Run(Path(folder)).result()
