"""A study's folder: it resumes with the same settings, refuses others, and is replaced only by a whole one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gridtool.common.cache import load_arrays, save_arrays
from gridtool.common.errors import InputError
from gridtool.common.files import left_overs
from gridtool.common.folders import recover, swap_folder
from gridtool.common.store import Store, changed_keys
from gridtool.fit.state import load_checkpoint, save_checkpoint
from gridtool.lha import staging_folder
from gridtool.lha.output import own_files

if TYPE_CHECKING:
    from gridtool.fit.ensemble import Ensemble
    from gridtool.fit.problem import Problem


class StudyFolder(Store):
    """`study/` holds the working files, which `path`, `read` and `write` reach; `output` names those for the user."""

    PLACE, NOUN, FORMAT_VERSION = "study", "study", 1

    @classmethod
    @contextmanager
    def opened(
        cls, output: str | Path, kind: str, settings: Mapping[str, Any], force: bool = False
    ) -> Iterator[Self]:
        """Start or resume a study of `kind`, which is finished when the block ends without an error.

        `settings` is all that the result depends on, as JSON can hold it, with digests in place of paths.
        With `force`, a study that is there is replaced at the end, and until then the one yielded lies elsewhere:
        so read the paths of results from `StudyFolder.of(output, kind)` afterwards.
        """
        final = cls(Path(output))
        recover(final.folder)
        final._require_own()
        study = cls(staging_folder(final.folder)) if force and final.started else final
        asked = json.loads(json.dumps({"kind": kind, "settings": settings}))
        with final.locked(), nullcontext() if study is final else study.locked():
            if study.started:
                study._require_same(asked)
            else:
                study.write_stamp({**asked, "outputs": [], "finished": False})
            yield study
            if not study.finished:
                study.write_stamp({**study.stamp(), "finished": True})
            if study is not final:
                swap_folder(study.folder, final.folder, _own_files)

    @classmethod
    def of(cls, folder: str | Path, kind: str) -> Self:
        """The finished study of `kind` in `folder`."""
        study = cls(Path(folder))
        if (found := study.stamp()["kind"]) != kind:
            raise InputError(f"{folder} holds a {found} study, not a {kind} one. Give another folder.")
        if not study.finished:
            raise InputError(f"The study in {folder} has not finished. Run its command again to resume it.")
        return study

    @property
    def finished(self) -> bool:
        """Whether it has run to its end."""
        return self.started and self.stamp()["finished"]

    @property
    def settings(self) -> dict[str, Any]:
        """What it was opened with."""
        return self.stamp()["settings"]

    def output(self, name: str) -> Path:
        """`folder/name`, for a set or table. It is noted as the study's own, which a forced run replaces."""
        if name not in (stamp := self.stamp())["outputs"]:
            self.write_stamp({**stamp, "outputs": [*stamp["outputs"], name]})
        for scratch in left_overs(self.folder / name):
            scratch.unlink()
        return self.folder / name

    def arrays(self, name: str) -> dict[str, np.ndarray] | None:
        """What `save_arrays` stored, or None if that is missing or damaged."""
        return load_arrays(self.path(f"{name}.npz"))

    def save_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Store arrays, whole or not at all."""
        save_arrays(self.path(f"{name}.npz"), arrays)

    def trained(
        self, name: str, problem: "Problem", scheduler: str | None = None, title: str = "Training"
    ) -> "Ensemble":
        """The replicas of `problem`, trained with checkpoints under `name`, from which a later call goes on."""
        from gridtool.fit.ensemble import train

        path = self.path(f"{name}.checkpoint.npz")
        return train(problem, load_checkpoint(path), partial(save_checkpoint, path), title, scheduler)

    def _require_own(self) -> None:
        """Refuse a folder with anything but a study in it. One that was killed while it started has left its lock."""
        if self.started or not self.folder.exists():
            return
        visible = [
            path for path in self.folder.rglob("[!.]*") if path not in (self.path(""), self.path("lock"))
        ]
        if visible or not self.folder.is_dir():
            raise InputError(
                f"{self.folder} holds something other than a study, which --force does not replace. "
                "Choose a new or empty folder."
            )

    def _require_same(self, asked: dict[str, Any]) -> None:
        stamp = self.stamp()
        if stamp["kind"] != asked["kind"]:
            difference = f"a {stamp['kind']} study"
        elif keys := changed_keys(stamp["settings"], asked["settings"]):
            difference = f"a study that differs in {', '.join(keys)}"
        else:
            return
        staged = self.folder.parent.name == f".{self.folder.name}.new"
        remedy = "Remove it" if staged else "Choose another folder, or add --force to replace it"
        raise InputError(f"{self.folder} holds {difference}. {remedy}.")


def _own_files(path: Path) -> list[Path]:
    """What gridtool wrote at `path`, which is a study, a set or a single file."""
    if (study := StudyFolder(path)).started:
        outputs = (own for name in study.stamp()["outputs"] for own in _own_files(path / name))
        return [path / study.PLACE, path / "report.html", *outputs]
    return own_files(path, path.name) if path.is_dir() else [path]
