"""Progress on stderr: a bar in a terminal or notebook, a line now and then in a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress(title: str) -> Iterator[Callable[..., None]]:
    """Yield `show(fraction, detail="")`, which shows how far a job has got and the time left."""
    console = Console(stderr=True)
    label, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[detail]}"))
    live = console.is_terminal or console.is_jupyter
    columns = (label, BarColumn(), TimeRemainingColumn(), note)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with bar if live else nullcontext():
        task = bar.add_task(title, total=1.0, detail="")
        last_line = time.monotonic()

        def show(fraction: float, detail: str = "") -> None:
            nonlocal last_line
            bar.update(task, completed=fraction, detail=detail)
            if not live and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                seconds = bar.tasks[0].time_remaining
                left = "" if seconds is None else f", {timedelta(seconds=seconds)} left"
                console.out(f"{title}: {fraction:.0%}{left}. {detail}".strip(), highlight=False)

        yield show
