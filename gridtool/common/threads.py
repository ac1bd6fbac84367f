"""Many small jobs, side by side."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_libraries = functools.cache(ThreadpoolController)


def on_all_cores(function: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """`function` of each job, in threads. BLAS gets one core a job: on small matrices its own threads only wait."""
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, jobs))
