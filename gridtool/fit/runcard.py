"""Reading a runcard, in gridtool's form or in n3fit's."""

from pathlib import Path

from gridtool.common.settings import read_yaml, validate
from gridtool.fit.n3fit import N3fitRuncard
from gridtool.fit.settings import Runcard

_ONLY_IN_N3FIT = {"dataset_inputs", "datacuts", "fitting", "parameters"}


def read_runcard(path: Runcard | str | Path | None = None) -> Runcard:
    """Read a runcard, give the default one, or pass one on. Relative paths are looked for beside it first."""
    if path is None:
        return Runcard()
    if isinstance(path, Runcard):
        return path
    path = Path(path)
    keys = read_yaml(path)
    if isinstance(keys, dict) and _ONLY_IN_N3FIT & {str(key).lower() for key in keys}:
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
