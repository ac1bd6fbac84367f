"""Jobs in child processes that are replaced now and then: TensorFlow never frees what it has compiled.

Unlike `multiprocessing`, this does not import the caller's script again, works inside a Dask worker, and leaves no
process behind when the parent is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from gridtool.workers.jobs import Lost

_JOBS_IN_A_LIFE = 12


class Child:
    """A process that holds `value`. It starts with the first job, so a `Child` that has had none can be pickled."""

    def __init__(self, value: object) -> None:
        self._value, self._jobs_left = value, 0
        self._end: Callable[[], object] | None = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(value, *arguments)` there. Raises what that raises, or `Lost`."""
        try:
            if self._jobs_left == 0:
                self._start()
            self._jobs_left -= 1
            self._send((function, arguments))
            error, result = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.close()
            raise Lost("its process ended.") from None
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        """End the process, even in the middle of a job."""
        self._jobs_left = 0
        if self._end is not None:
            self._end()

    def _start(self) -> None:
        self.close()
        command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
        # Otherwise the first process takes all of a GPU's memory, and each one's threads spin on every core.
        threads = dict.fromkeys(("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1")
        environment = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", **threads, **os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        # In a group of its own, it is ended by this process and not by Ctrl-C.
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, process_group=0
        )
        self._end, self._jobs_left = weakref.finalize(self, _end, self._process), _JOBS_IN_A_LIFE
        self._send(self._value)

    def _send(self, message: object) -> None:
        pickle.dump(message, self._process.stdin, protocol=5)
        self._process.stdin.flush()


class Children:
    """`count` workers on this machine, each of which holds a `Child(value)`."""

    def __init__(self, value: object, count: int) -> None:
        self._children = {f"process {number + 1}": Child(value) for number in range(count)}

    def names(self) -> list[str]:
        """All of them: one that dies is replaced."""
        return list(self._children)

    def call(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(child, *arguments)`, such as `Child.call`."""
        return function(self._children[worker], *arguments)

    def close(self) -> None:
        """End them all."""
        for child in self._children.values():
            child.close()


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:
        pass  # Leaving the block closes its pipes and waits for it.
    process.wait()


def _serve() -> None:
    """The child's side. What a job prints goes to stderr."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    value = pickle.load(sys.stdin.buffer)
    jobs: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(sys.stdin.buffer))
        except EOFError:
            pass  # The parent has gone.
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, arguments = jobs.get()
        try:
            answer = None, function(value, *arguments)
        except Exception as error:
            error.add_note(f"In a child process:\n{traceback.format_exc()}")
            answer = error, None  # type: ignore[assignment]
        pickle.dump(answer, answers, protocol=5)
        answers.flush()
