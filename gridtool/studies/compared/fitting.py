"""From a runcard to the written set of one parametric method."""

import json
import logging
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import yaml

from gridtool import lha
from gridtool.common.cache import load_arrays, save_arrays
from gridtool.common.errors import InputError, did_you_mean
from gridtool.common.store import Store, changed_keys
from gridtool.fit import Runcard, Summary, read_runcard
from gridtool.inference import PARAMETRIC, Form, Result
from gridtool.lha.checks import UNSOUND
from gridtool.likelihood import Likelihood
from gridtool.studies.admissible import positivity_failures
from gridtool.studies.compared.parametric import Parametric, chosen_form, options, sum_rule_problems
from gridtool.studies.compared.result import Band, FormFit

log = logging.getLogger(__name__)


class _Record(Store):
    """`run/method/` in the folder of a set."""

    PLACE, NOUN, FORMAT_VERSION = "method", "fit", 1

    @property
    def finished(self) -> bool:
        return (
            self.started and self.path("result.json").exists() and any(self.folder.parent.glob("[!.]*.info"))
        )


def fit_form(
    runcard: Runcard | str | Path | None = None,
    *,
    method: str,
    output: str | Path,
    form: Form | None = None,
    theory: str | Path | None = None,
    replicas: int | None = None,
    seed: int | None = None,
    force: bool = False,
) -> FormFit:
    """Fit a functional form by `method`, and write the set `output`. The keyword arguments override the runcard.

    Called again with the same settings, it returns the finished fit. A result that is not sound is returned and
    written too, with its `problems`, and its set fails `check`.
    """
    if method not in PARAMETRIC:
        remedy = did_you_mean(method, PARAMETRIC) or f" Choose among {', '.join(PARAMETRIC)}."
        raise InputError(f"There is no parametric method '{method}'.{remedy}")
    runcard = read_runcard(runcard)
    runcard = runcard.override(replicas=replicas, seed=seed, theory=theory)
    _check_output(Path(output), force)
    t0 = runcard.t0_member()
    likelihood = Likelihood(runcard.data, runcard.theory_folder())
    return fit_into(
        Parametric(runcard, likelihood, chosen_form(runcard, form), t0), method, Path(output), force
    )


def _check_output(output: Path, force: bool) -> bool:
    record = _Record(output / "run")
    is_ours = record.started or record.path("lock").exists()
    return lha.check_output(output, force or record.finished, beside_run=is_ours)


def settings(method: str, runcard: Runcard) -> dict[str, Any]:
    """All in a runcard that a method's set depends on, besides its inputs."""
    members = {} if method == "hessian" else {"replicas": runcard.replicas}
    return {"method": method, **members, method: options(method, runcard)}


def fit_into(parametric: Parametric, method: str, output: Path, force: bool = False) -> FormFit:
    """The fit in `output`, which is made unless it is there. With `force` it replaces any, once it is whole."""
    staged = _check_output(output, force) and force
    folder = lha.staging_folder(output) if staged else output
    _check_output(folder, force=False)
    record = _Record(folder / "run")
    asked = json.loads(json.dumps(settings(method, parametric.runcard) | parametric.inputs))
    with record.locked():
        if not record.finished:  # A method runs in one go, so an unfinished one has left nothing to lose.
            record.write_stamp({"settings": asked})
            _complete(parametric, method, record)
        elif keys := changed_keys(record.stamp()["settings"], asked):
            keys = ["method"] if "method" in keys else keys
            remedy = "Remove it" if staged else "Choose another folder, or add --force to replace it"
            raise InputError(f"{folder} holds a fit that differs in {', '.join(keys)}. {remedy}.")
    if staged:
        lha.swap_in(folder, output)
    return read_form_fit(output)


def negative_sets(runcard: Runcard, likelihood: Likelihood, pdf: lha.PDFSet) -> list[str]:
    """The positivity sets that member 0 fails."""
    failures = positivity_failures(likelihood, pdf.central(), runcard.training.threshold_positivity)
    return list(failures[0]) if failures else []


def _complete(parametric: Parametric, method: str, record: _Record) -> None:
    runcard, likelihood, form = parametric.runcard, parametric.likelihood, parametric.form
    log.info("Fitting %d parameters to %d points by %s.", len(form.free), likelihood.points, method)
    began, folder = time.monotonic(), record.folder.parent
    result = parametric.run(method)
    seconds = time.monotonic() - began
    pdf = parametric.evolved(result, lha.set_name(folder))
    problems = [*result.problems, *sum_rule_problems(pdf)]
    residuals = likelihood.predict(pdf.central())[0] - likelihood.data
    chi2_exp, chi2_t0 = (float(c.chi2(residuals)) for c in (likelihood.covariance(), parametric.covariance))
    summary = Summary(len(pdf) - 1, 0, likelihood.points, chi2_exp, chi2_t0, 0, seconds)
    band = Band.of_form(form, result)

    record.write_text("runcard.yml", yaml.safe_dump(runcard.model_dump(mode="json"), sort_keys=False))
    save_arrays(record.path("samples.npz"), {**replace(result, problems=problems).arrays(), **asdict(band)})
    negative = negative_sets(runcard, likelihood, pdf)
    record.write("result.json", {"summary": asdict(summary), "negative": negative})
    if problems:
        keys = {"SetDesc": f"NOT SOUND. {pdf.metadata.description}", UNSOUND: " ".join(problems)}
        pdf = replace(pdf, metadata=pdf.metadata.updated(keys))
    provenance = lha.Provenance(seed=options(method, runcard).get("seed"), inputs=parametric.inputs)
    lha.write(pdf, folder, provenance=provenance, beside_run=True)


def read_form_fit(folder: str | Path) -> FormFit:
    """The finished fit that `fit_form` wrote."""
    record = _Record(Path(folder) / "run")
    record.stamp()
    if not record.finished:
        raise InputError(f"The fit in {folder} has not finished. Run its command again.")
    stored, arrays = record.read("result.json"), load_arrays(record.path("samples.npz"))
    if arrays is None:
        raise InputError(f"{record.path('samples.npz')} is damaged. Restore it, or fit again with --force.")
    result = Result.from_arrays(arrays)
    band = Band(arrays["mean"], arrays["std"])
    return FormFit(
        Path(folder), Summary(**stored["summary"]), band, stored["negative"], result.problems, result
    )
