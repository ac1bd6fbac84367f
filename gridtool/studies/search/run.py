"""From a runcard and a search space to the best runcard."""

from collections import Counter
from contextlib import closing
from pathlib import Path

import yaml

from gridtool.common.errors import InputError
from gridtool.common.files import replacing
from gridtool.common.settings import validate
from gridtool.common.threads import usable_cores
from gridtool.fit import Runcard, read_runcard
from gridtool.lha import PDFSet
from gridtool.likelihood import Likelihood
from gridtool.likelihood.datasets import matching
from gridtool.studies.folder import StudyFolder
from gridtool.studies.search.folds import Partition
from gridtool.studies.search.result import RUNCARD_FILE, SearchResult, Trial
from gridtool.studies.search.scoring import Inputs
from gridtool.studies.search.settings import Search, read_search
from gridtool.studies.search.trials import final_test, run_trials
from gridtool.studies.unseen import dataset_names
from gridtool.workers import Child, Children, Cluster, Jobs, check_cluster

_MOST_JOBS = 8  # By default. Each takes a gigabyte or more.


def hyperopt(
    runcard: Runcard | str | Path | None = None,
    *,
    output: str | Path,
    search: Search | str | Path | None = None,
    theory: str | Path | None = None,
    trials: int | None = None,
    replicas: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    force: bool = False,
    scheduler: str | None = None,
) -> SearchResult:
    """Search for the settings that best predict datasets left out of the fit, and write `output/runcard.yml`.

    `trials` and `replicas` override those of `search`. The fits run in `jobs` processes, or on the workers of a Dask
    `scheduler`. Called again, it resumes, also with more trials; other settings are refused without `force`.
    """
    runcard = read_runcard(runcard).override(seed=seed, theory=theory)
    search = search if isinstance(search, Search) else read_search(search)
    given = {
        key: value for key, value in {"trials": trials, "replicas": replicas}.items() if value is not None
    }
    search = validate(Search, dict(search) | given, "")
    if jobs is not None and (jobs < 1 or scheduler is not None):
        raise InputError(
            "--jobs is a number of processes on this machine, from 1. Leave it out with --scheduler."
        )
    check_cluster(scheduler)

    held_out = matching(dataset_names(runcard.data), runcard.data.held_out, "held_out")
    likelihood = Likelihood(runcard.data.model_copy(update={"held_out": ()}), runcard.theory_folder())
    points = {dataset.name: dataset.points for dataset in likelihood.datasets}
    partition = Partition.of(points, search, [name for name in held_out if name in points])
    t0, notes = _t0(runcard, likelihood)
    inputs = Inputs(likelihood, t0)
    if runcard.tuning.exponents:
        notes.append("Trials keep the runcard's ranges of exponents: tuning.exponents acts only in a fit.")
    settings = {
        **search.model_dump(mode="json", include={"replicas", "prune", "space"}),
        **runcard.model_dump(mode="json", include={"seed", "network", "training"}),
        **{"folds": partition.folds, "test": partition.test},
        **{"data and theory": likelihood.digest, "t0 set": t0.digest()},
    }

    from gridtool.studies.search.book import Book

    with (
        StudyFolder.opened(output, "hyperopt", settings, force) as study,
        Book.opened(study.path("trials.db"), runcard, search, len(partition.folds)) as book,
        closing(Children(inputs, jobs or min(usable_cores(), _MOST_JOBS)))
        if scheduler is None
        else Cluster.connected(scheduler, Child(inputs)) as workers,
    ):
        work: Jobs[object] = Jobs(workers)
        run_trials(book, work, inputs, partition, search)
        best, test = _best(ended := book.closed()), {}
        _write_runcard(study.output(RUNCARD_FILE), best)
        if partition.test:
            test = final_test(book, work, inputs, partition.test, best, runcard, search.test_replicas)
    return SearchResult(Path(output), runcard, search, partition, ended, best, test, notes)


def _t0(runcard: Runcard, likelihood: Likelihood) -> tuple[PDFSet, list[str]]:
    """One t0 set serves all trials, since iterating it would cost several fits for each."""
    if (t0 := runcard.t0_member()) is not None:
        return t0, []
    from gridtool.fit.tuning import first_guess

    note = "The runcard names no t0 set, so all trials use the default fit's. Name a fit to these data as t0."
    return first_guess(likelihood.theory.card), [note]


def _best(trials: list[Trial]) -> Trial:
    if complete := [trial for trial in trials if trial.loss is not None]:
        return min(complete, key=lambda trial: trial.loss or 0)
    failure = Counter(t.scores[-1].failure for t in trials if t.state == "bad").most_common(1)[0][0]
    raise InputError(
        f"None of the {len(trials)} trials got through all folds. The commonest cause: {failure}. "
        "Ask for more trials, or search again with more epochs or other learning rates."
    )


def _write_runcard(path: Path, best: Trial) -> None:
    default = Runcard()
    changed = {key for key, value in best.runcard if value != getattr(default, key)}
    keys = best.runcard.model_dump(mode="json", include={"network", "training", *changed})
    text = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None)
    with replacing(path) as scratch:
        scratch.write_text(
            f"# Trial {best.number} of `gridtool hyperopt`, with {best.outcome}.\n{text}", "utf-8"
        )
