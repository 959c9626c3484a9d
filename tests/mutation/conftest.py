import os
import re
import subprocess
from pathlib import Path

import pytest
from mutants import add_switches

HERE = Path(__file__).resolve().parent
UNCANNY = Path(os.environ.get("UNCANNY_TOOLKIT", HERE.parents[1] / "build/toolkit")).resolve() / "bin/uncanny"
EXAMPLES = [HERE.parents[1] / "examples" / name for name in ("gemm.h", "flash_attention.h", "asc_softmax.asc")]


class Laboratory:
    """Builds the kernels with a switch on each synchronisation call, and runs them."""

    def __init__(self, folder):
        self.folder = folder
        self.sites = []
        self.commands = {}
        for path in [*sorted((HERE / "kernels").iterdir()), *EXAMPLES]:
            (folder / path.name).write_text(add_switches(path.name, path.read_text(), self.sites))
        self.cc("-rdynamic", "-x", "c++", HERE / "harness/host.cpp", HERE / "harness/switches.cpp", "-o", "host")

    def cc(self, *words):
        subprocess.run([UNCANNY, "cc", "-std=c++20", "-I", HERE / "harness", *words], cwd=self.folder, check=True)

    def command_of(self, case):
        if case.name not in self.commands:
            library = self.folder / f"{case.source}.{case.auto_sync}.so"
            if not library.exists():
                options = ["-shared", "-include", "switches.h", f"--cce-auto-sync={case.auto_sync}"]
                self.cc(*options, case.source, "-o", library)
            inputs = case.make_inputs()
            files = [self.folder / f"{case.name}.{number}" for number in range(len(inputs))]
            for values, file in zip(inputs, files, strict=True):
                values.tofile(file)
            size = case.answer(*(values.astype(float) for values in inputs)).astype(case.out).nbytes
            self.commands[case.name] = [self.folder / "host", library, case.kernel, str(case.blocks), str(size), *files]
        return self.commands[case.name]

    def run(self, case, checked=False, **variables):
        """One thread runs the cores, so that even a mutant's races end the same way each time."""
        command = [UNCANNY, "check", "--"] * checked + self.command_of(case)
        environment = {"TMPDIR": str(self.folder), "UNCANNY_THREADS": "1"} | variables
        return subprocess.run(command, env=environment, capture_output=True, timeout=120, check=False)

    def reports(self, case, **variables):
        """The kinds of fault that the checker finds."""
        result = self.run(case, checked=True, **variables)
        kinds = set(re.findall(r"^\S+:\d+: error: ([a-z-]+): ", result.stderr.decode(), re.MULTILINE))
        assert not kinds or result.returncode == 1
        return kinds


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return Laboratory(tmp_path_factory.mktemp("mutation"))
