"""Jobs of several ranks, through torchrun and the unmodified torch_npu wheel."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "collectives"))
from hosts import ADDRESSES, Hosts

JOB = Path(__file__).with_name("distributed_job.py")
LAYERS = ["tensor_parallel", "expert_parallel", "collectives"]


def torchrun(options, jobs, prefix=(), **variables):
    return subprocess.Popen(
        [*prefix, sys.executable, "-m", "torch.distributed.run", *options, JOB, *jobs],
        env=os.environ | variables,
        stderr=subprocess.PIPE,
        text=True,
    )


def on_both(hosts, ranks_each, jobs):
    options = ["--nnodes=2", f"--nproc-per-node={ranks_each}", f"--master-addr={ADDRESSES[0]}"]
    return [
        torchrun([*options, f"--node-rank={host}"], jobs, hosts.prefix(host), HF_HUB_OFFLINE="1") for host in (0, 1)
    ]


def errors_of(launcher):
    try:
        return launcher.communicate(timeout=900)[1]
    finally:
        launcher.terminate()


def assert_succeeds(launcher):
    errors = errors_of(launcher)
    assert launcher.returncode == 0, errors
    assert "uncanny: " not in errors
    assert "fall back to run on the CPU" not in errors


@pytest.mark.parametrize("ranks", [2, 4])
def test_one_host(ranks):
    assert_succeeds(
        torchrun(["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"], [*LAYERS, "gpt2"])
    )


@pytest.mark.parametrize("ranks_each", [1, 2])
def test_two_hosts(ranks_each):
    from test_models import GPT2, padded_text, pretrained

    pretrained(GPT2), padded_text(GPT2)  # the hosts cannot download them
    with Hosts() as hosts:
        for launcher in on_both(hosts, ranks_each, [*LAYERS, "gpt2"]):
            assert_succeeds(launcher)
        assert hosts.bytes_sent(1) > 1e9


def test_a_killed_rank_ends_the_others():
    """On one host torchrun would end them itself."""
    with Hosts() as hosts:
        launchers = on_both(hosts, 1, ["kill"])
        errors = [errors_of(launcher) for launcher in launchers]
    assert all(launcher.returncode for launcher in launchers)
    assert f"rank 1 at {ADDRESSES[1]} is gone" in errors[0]
