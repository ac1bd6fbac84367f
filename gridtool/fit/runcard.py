"""Reading a runcard, in gridtool's form or in n3fit's."""

from pathlib import Path

from gridtool.common.documents import read_yaml
from gridtool.common.errors import InputError
from gridtool.common.settings import validate
from gridtool.fit.n3fit import N3fitRuncard
from gridtool.fit.settings import Runcard

_ONLY_IN_N3FIT = {"dataset_inputs", "datacuts", "fitting", "parameters"}
_ONLY_IN_THEORY_CARDS = {"pto", "alphas", "q0", "mc"}


def read_runcard(path: Runcard | str | Path | None = None) -> Runcard:
    """Read a runcard, give the default one, or pass one on. Relative paths are looked for beside it first."""
    if path is None:
        return Runcard()
    if isinstance(path, Runcard):
        return path
    path = Path(path)
    if path.is_dir() or not path.exists():
        raise InputError(
            f"A runcard belongs here, and {path} is {'a folder' if path.is_dir() else 'not there'}. "
            "Check the path, and the order of the arguments."
        )
    keys = read_yaml(path)
    names = {str(key).lower() for key in keys} if isinstance(keys, dict) else set()
    if _ONLY_IN_THEORY_CARDS & names and not _ONLY_IN_N3FIT & names:
        raise InputError(
            f"{path} is a theory card, not a runcard. `theory build` and `evolve` take it as --card."
        )
    if _ONLY_IN_N3FIT & names:
        keys = validate(N3fitRuncard, keys, path).translated()
    runcard = validate(Runcard, {} if keys is None else keys, path)
    paths = {
        key: str(beside.resolve())
        for key, name in {"theory": runcard.theory, "t0": runcard.t0}.items()
        if name is not None and (beside := path.parent / Path(name).expanduser()).exists()
    }
    methods = runcard.methods
    if methods.form is not None and (beside := path.parent / Path(methods.form).expanduser()).exists():
        methods = methods.model_copy(update={"form": str(beside.resolve())})
    return runcard.model_copy(update={**paths, "data": runcard.data.located(path.parent), "methods": methods})
