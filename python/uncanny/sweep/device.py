"""A chip that a sweep runs on: a worker process, which is replaced when it crashes or the checker finds a fault."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from uncanny import toolkit
from uncanny.failure import Failure
from uncanny.sweep.protocol import KERNEL, Reply, Request

MAIN = Path(__file__).parents[1] / "__main__.py"
MOST_LINES_SHOWN = 30
# Lets the library end a kernel itself, which names its line.
GRACE_SECONDS = 2
FINDING = re.compile(r"^\S.*?: error: ([a-z-]+): .*\n(?:  .*\n)*", re.MULTILINE)
TIMEOUT = "a timeout"


class Problem(NamedTuple):
    kind: str  # a failure is shrunk to one of the same kind
    text: str


class Worker:
    def __init__(self, chip: str, checker: list[str], seconds: float) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-I", "-S", str(MAIN), "test_worker", str(theirs.fileno()), str(int(1000 * seconds))]
        variables = {name: value for name, value in os.environ.items() if name != "UNCANNY_CHECK_LOG"}
        with theirs:
            self.process = subprocess.Popen(
                [*checker, *command],
                env=variables | {"SOC_VERSION": chip},
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
            )

    def finish(self) -> str:
        """Gives all that it printed, which ends with the checker's report."""
        self.connection.close()
        self.process.wait()
        with self._output:
            self._output.seek(0)
            return self._output.read().decode(errors="replace")


def _finding(printed: str) -> Problem | None:
    """There is none if all were suppressed."""
    reports = list(FINDING.finditer(printed))
    if not reports:
        return None
    others = [f"and: {report[0].splitlines()[0]}" for report in reports[1:]]
    return Problem(reports[0][1], "\n".join([reports[0][0].rstrip(), *others]))


def _last_words(printed: str, status: int) -> str:
    lines = [line for line in printed.splitlines() if not line.startswith(("uncanny check:", sys.executable))]
    number = -status if status < 0 else status - 128
    cause = signal.strsignal(number) if number in signal.valid_signals() else None
    return "\n".join([*lines[-MOST_LINES_SHOWN:], cause or "the process ended"])


class Device:
    def __init__(self, chip: str, checker_options: list[str] | None, seconds: float) -> None:
        self.chip, self._seconds = chip, seconds
        self._checker = [] if checker_options is None else [f"{toolkit.ROOT}/bin/uncanny", "check", *checker_options]
        self._worker: Worker | None = None

    def run(self, request: Request) -> Reply | Problem:
        worker = self._worker = self._worker or Worker(self.chip, self._checker, self._seconds)
        step = ""
        try:
            worker.connection.send(request)
            while not step or worker.connection.poll(self._seconds + GRACE_SECONDS):
                message = worker.connection.recv()
                if isinstance(message, Reply):
                    return self._problem_in(message, step) or message
                step = message
        except (EOFError, ConnectionError):
            printed = self._finish()
            if not step:
                raise Failure(f"cannot run as {self.chip}: {printed.splitlines()[0] if printed else ''}") from None
            return Problem(f"a crash in {step}", _last_words(printed, worker.process.returncode))
        self.close()
        return Problem(TIMEOUT, f"{step} did not end in {self._seconds:g} s")

    def close(self) -> None:
        if self._worker:
            self._worker.process.terminate()
            self._finish()

    def _finish(self) -> str:
        worker, self._worker = self._worker, None
        return worker.finish() if worker else ""

    def _problem_in(self, reply: Reply, step: str) -> Problem | None:
        # A process reports each fault only once, and only when it ends. A kernel that faults may have harmed it.
        is_spent = reply.has_findings or (reply.error and step == KERNEL)
        finding = _finding(self._finish()) if is_spent else None
        if not reply.error:
            return finding
        if step != KERNEL:
            return Problem("a refusal", reply.error)
        if "past its time limit" in reply.error:
            return Problem(TIMEOUT, reply.error)
        return finding or Problem("a fault", reply.error)
