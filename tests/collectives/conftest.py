import contextlib
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest


class Process:
    def __init__(self, prefix, variables):
        self.process = subprocess.Popen(
            [*prefix, sys.executable, Path(__file__).with_name("rank.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={name: value for name, value in os.environ.items() if not name.startswith("HCCL_")} | variables,
        )

    def start(self, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def answer(self):
        assert select.select([self.process.stdout], [], [], 60)[0], "the rank hangs"
        return json.loads(self.process.stdout.readline())

    def result(self):
        answer = self.answer()
        assert "error" not in answer
        return answer["result"]

    def error(self):
        """The status and the message."""
        return self.answer()["error"]

    def run(self, *request):
        self.start(*request)
        return self.result()

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(60)


@pytest.fixture
def spawn():
    """`spawn(NAME="value")` starts a process of rank.py, which ends with the test."""
    with contextlib.ExitStack() as stack:

        def start(prefix=(), **variables):
            rank = Process(prefix, variables)
            stack.enter_context(rank.process)
            stack.callback(rank.process.kill)
            return rank

        yield start
