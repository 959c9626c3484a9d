"""Collectives from inside a kernel, against NumPy."""

import os
import shutil
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from caller import Refused
from conftest import HERE, Shell
from ranks import LENGTH, PROGRAMS, Ranks, communicate, x_of

REDUCTIONS = [np.sum, np.prod, np.max, np.min]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("communicating"))
    shutil.copytree(HERE / "communicating", shell.folder / "project")
    shell("cmake -S project -B build; cmake --build build -j2 --target binary package")
    shell.package = shell.folder / "build/packages/vendors/communicating"
    with mock.patch.dict(os.environ, ASCEND_CUSTOM_OPP_PATH=str(shell.package)):
        yield shell


@pytest.fixture(scope="module", params=[1, 4])
def ranks(built, request):
    with Ranks(built.package, request.param) as made:
        yield made


@pytest.fixture
def pair(built):
    """A failure spoils it."""
    with Ranks(built.package, 2) as made:
        yield made


def inputs_and_blanks(ranks):
    return np.stack([x_of(rank) for rank in range(ranks.size)]), np.full((ranks.size, LENGTH), -1)


@pytest.mark.parametrize("program", PROGRAMS[:5])
def test_collectives_with_strides_and_repeats(ranks, program):
    random = np.random.default_rng(1)
    for _ in range(12):
        count, repeat, reduction, skips_own = (int(random.integers(bound)) for bound in (12, 4, 4, 2))
        is_dense = repeat == 1 and program != "all_to_all_v"
        stride = 0 if is_dense else 2 * count * repeat + int(random.integers(5))
        x, wanted = inputs_and_blanks(ranks)
        for turn, to, source in np.ndindex(repeat, ranks.size, ranks.size):
            n = count * ((source + 2 * to) % 3 if program == "all_to_all_v" else 1)
            plain, sent, received = (np.arange(n) + turn * n + rank * (stride or n) for rank in (0, to, source))
            if "reduce" in program:
                wanted[to, plain] = REDUCTIONS[reduction](x[:, plain if program == "all_reduce" else sent], axis=0)
            elif to != source or not skips_own:
                wanted[to, received] = x[source, plain if program == "all_gather" else sent]
        got = ranks.run(program, count=count, stride=stride, repeat=repeat, reduction=reduction, skips_own=skips_own)
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("program", ["receive_in_steps", "send_in_steps"])
def test_iterate_names_the_parts_of_each_step(ranks, program):
    x, wanted = inputs_and_blanks(ranks)
    size = ranks.size
    wanted[:, : size * 8] = x[:, : size * 8].reshape(size, size, 8).swapaxes(0, 1).reshape(size, -1)
    for step in {1, min(2, size), size}:
        np.testing.assert_array_equal(ranks.run(program, step=step), wanted)


def test_a_task_follows_one_of_another_group(ranks):
    x, wanted = inputs_and_blanks(ranks)
    wanted[:, : ranks.size * 24] = np.tile(x[:, :24].sum(0), ranks.size)
    np.testing.assert_array_equal(ranks.run("two_groups", count=24), wanted)


@pytest.mark.parametrize("program", ["windows", "batch_write"])
def test_windows_start_as_zeros_and_peers_write_them(built, program):
    with Ranks(built.package, 3) as ranks:
        x, wanted = inputs_and_blanks(ranks)
        wanted[:, :16], wanted[:, 16:32] = 0, np.roll(x, 1, axis=0)[:, :16]
        np.testing.assert_array_equal(ranks.run(program, count=16), wanted)


@pytest.mark.parametrize(("program", "repeat"), [("pipeline", 5), ("other_sender", 1)])
def test_any_core_takes_part(ranks, program, repeat):
    x, wanted = inputs_and_blanks(ranks)
    wanted[:, : 32 * repeat] = x[:, : 32 * repeat].sum(0)
    np.testing.assert_array_equal(ranks.run(program, count=32, repeat=repeat), wanted)


def test_ranks_in_two_processes(built):
    command = [sys.executable, HERE / "ranks.py", built.package]
    with subprocess.Popen([*command, "0"], stdout=subprocess.PIPE) as first:
        subprocess.run([*command, "1"], input=first.stdout.readline(), timeout=60, check=True)
    assert first.returncode == 0


@pytest.mark.parametrize(
    ("orders", "words"),
    [
        (
            {"mistake": "no_commit"},
            "deadlock: it waits for HCCL, but round 1 of handle 0 (AllReduce) is never committed",
        ),
        ({"mistake": "no_sender"}, "deadlock: it waits for HCCL, but handle 0 is never prepared"),
        ({"mistake": "extra_commit"}, "Commit: all 1 rounds of handle 0 (AllReduce) are committed already"),
        ({"mistake": "no_finalize"}, "has ended, but vector core 0 has not called Finalize"),
        ({"mistake": "no_init"}, "used before its Init"),
        ({"mistake": "unfilled_tiling"}, "an Mc2CcTiling that Mc2CcTilingConfig::GetTiling has not filled"),
        ({"mistake": "too_many_tasks"}, "at most 63 tasks"),
        ({"count": LENGTH, "repeat": 2}, "AllReduce: the sendBuf overruns its allocation"),
        ({"count": -1}, "which no memory holds"),
        ({"reduction": 4}, "AllReduce: the op is 4"),
        ({"program": "all_gather", "count": LENGTH}, "AllGather: the recvBuf overruns its allocation"),
        ({"program": "all_to_all", "step": 3}, "the step size, 3, does not divide the 2 ranks"),
        ({"program": "receive_in_steps"}, "whose tiling has had SetStepSize"),
        ({"program": "batch_write", "mistake": "no_wait"}, "remoteBuf is not in a window of rank"),
    ],
)
def test_mistakes_are_named(pair, orders, words):
    for future in [pair.start(rank, **{"program": "all_reduce"} | orders) for rank in range(2)]:
        assert words in str(future.exception())


def test_calls_that_do_not_match(pair):
    for future in [pair.start(0, "all_reduce"), pair.start(1, "all_gather")]:
        assert "AllReduce" in str(future.exception())
        assert "AllGather" in str(future.exception())


def test_a_kernel_that_faults_releases_its_peers(pair):
    waiter, failer = pair.start(0, "all_reduce"), pair.start(1, "all_reduce", "trap")
    assert str(failer.exception()).startswith("507036")
    assert str(waiter.exception()).startswith("507049")
    assert "rank 1 has failed: kernel communicate" in str(waiter.exception())


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_rank_that_never_comes(built, monkeypatch, has_run_before):
    monkeypatch.setenv("HCCL_EXEC_TIMEOUT", "1")
    with Ranks(built.package, 2) as ranks:
        if has_run_before:
            ranks.run("all_reduce")
        with pytest.raises(Refused, match=r"507048 .*kernel communicate.*rank 1 did not make the matching call"):
            ranks.start(0, "all_reduce").result()


def test_a_group_that_does_not_exist(pair):
    with pytest.raises(Refused, match=r'161002 .*other_group is "nobody", but HcclGetCommName gives that for no'):
        communicate(pair.package, 0, [pair.groups[0], "nobody"], "all_reduce")


def checked(built, *programs, ok=True):
    command = f'uncanny check -- {sys.executable} {HERE}/ranks.py "{built.package}" {" ".join(programs)}'
    return built(f'ASCEND_CUSTOM_OPP_PATH="{built.package}" {command}', ok)


def test_the_checker_passes_sound_kernels(built):
    assert "race" not in checked(built, *PROGRAMS)


@pytest.mark.parametrize(("mistake", "words"), [("no_sync", "that HCCL sends"), ("no_wait", "that HCCL receives into")])
def test_the_checker_finds_races_with_hccl(built, mistake, words):
    assert words in checked(built, f"pipeline:{mistake}", ok=False)


def test_the_example(shell):
    shutil.copytree(HERE.parents[1] / "examples", shell.folder / "examples")
    shell("cmake -S examples/all_reduce -B build; cmake --build build -j2")
    assert "right" in shell(
        "ASCEND_CUSTOM_OPP_PATH=build/packages/vendors/example uncanny check -- build/sum_of_squares"
    )
