"""All five methods on one likelihood."""

from pathlib import Path

from gridtool import lha
from gridtool.common.errors import InputError
from gridtool.fit import Runcard, fit, read_fit, read_runcard
from gridtool.fit.run import Run
from gridtool.inference import PARAMETRIC, Form
from gridtool.inference.evidence import least_live
from gridtool.likelihood import Likelihood
from gridtool.studies.compared.fitting import fit_into, negative_sets, read_form_fit, settings
from gridtool.studies.compared.parametric import Parametric, chosen_form
from gridtool.studies.compared.result import Band, MethodComparison, MethodFit
from gridtool.studies.folder import StudyFolder
from gridtool.workers import check_cluster


def compare_methods(
    runcard: Runcard | str | Path | None = None,
    *,
    output: str | Path,
    form: Form | None = None,
    theory: str | Path | None = None,
    replicas: int | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    force: bool = False,
    scheduler: str | None = None,
) -> MethodComparison:
    """Fit the network, and a functional form by each parametric method, into sets in `output` that bear their names.

    The keyword arguments override the runcard. All share the network's t0. Called again, it resumes.
    """
    runcard = read_runcard(runcard)
    runcard = runcard.override(replicas=replicas, epochs=epochs, seed=seed, theory=theory)
    if runcard.replicas < 2:
        raise InputError("replicas: one replica has no band. Give 100, or at least 2.")
    check_cluster(scheduler)
    t0 = runcard.t0_member()
    likelihood = Likelihood(runcard.data, runcard.theory_folder())
    form = chosen_form(runcard, form)
    if runcard.methods.live < (least := least_live(len(form.free))):  # Before the other four have run.
        raise InputError(
            f"methods.live: too few live points for {len(form.free)} parameters. Give {least} or more."
        )
    asked = {
        **runcard.model_dump(mode="json", include={"seed", "network", "training", "tuning"}),
        **{
            key: value
            for name in PARAMETRIC
            for key, value in settings(name, runcard).items()
            if key != "method"
        },
        **Parametric(runcard, likelihood, form, t0).inputs,
    }
    with StudyFolder.opened(output, "methods", asked, force) as study:
        network = fit(runcard, output=study.output("network"), scheduler=scheduler).folder
        t0 = t0 or lha.load(str(Run(network).runcard().t0), members=[0])
        parametric = Parametric(runcard, likelihood, form, t0)
        for method in PARAMETRIC:
            fit_into(parametric, method, study.output(method))

    folder, card = Path(output), likelihood.theory.card
    pdf = lha.load(folder / "network")
    band, summary = Band.of(pdf, card), read_fit(folder / "network").summary
    fitted = MethodFit(folder / "network", summary, band, negative_sets(runcard, likelihood, pdf), ())
    return MethodComparison(
        folder, card.q0, {name: read_form_fit(folder / name) for name in PARAMETRIC}, fitted
    )
