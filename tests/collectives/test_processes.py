"""HCCL among processes and hosts. tests/ops has each collective's results."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from hosts import ADDRESSES, INTERFACE, Hosts

BAD_PARAMETER, TIMED_OUT, PEER_FAILED = 1, 507048, 507049
LARGE = 3_000_001


def together(ranks, request):
    for number, rank in enumerate(ranks):
        rank.start(*request(number))
    return [rank.result() for rank in ranks]


def joined(ranks):
    info = ranks[0].run("root_info")
    together(ranks, lambda number: ("join", info, number, len(ranks)))
    return ranks


def assert_sums(ranks, count=1000, name="world"):
    assert together(ranks, lambda number: ("all_reduce", 2**number, count, name)) == [[2 ** len(ranks) - 1]] * len(
        ranks
    )


def table(*servers):
    """Each server is its address and its ranks."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    listed = [
        {"server_id": address, "device": [{"device_id": str(i), "rank_id": str(i), "host_port": port} for i in ranks]}
        for address, ranks in servers
    ]
    return {"status": "completed", "version": "1.0", "server_list": listed}


def test_processes_sum_and_leave_nothing_behind(spawn):
    ranks = joined([spawn() for _ in range(3)])
    assert_sums(ranks)
    assert_sums(ranks, LARGE)
    shared = [
        line for line in Path(f"/proc/{ranks[0].process.pid}/maps").read_text().splitlines() if "/dev/shm" in line
    ]
    assert shared
    assert all(line.endswith("(deleted)") for line in shared)
    ranks[0].run("leave")
    assert [rank.finish() for rank in ranks] == [0, 0, 0]


def test_a_job_on_one_host_listens_on_loopback_alone(spawn):
    for rank in joined([spawn(WORLD_SIZE="2", LOCAL_WORLD_SIZE="2") for _ in range(2)]):
        assert rank.run("listeners") == ["0100007F"]


def test_the_log_of_ucc_keeps_off_stdout(spawn):
    assert_sums(joined([spawn(UCC_LOG_LEVEL="debug") for _ in range(2)]))  # whose answers come by stdout


def test_a_rank_table_as_windows_saves_it(spawn, tmp_path):
    path = tmp_path / "集群 表.json"
    path.write_text(json.dumps(table(("节点", [1, 0])), indent=2, ensure_ascii=False), "utf-8-sig", newline="\r\n")
    ranks = [spawn(), spawn()]
    together(ranks, lambda number: ("join_by_table", str(path), number))
    assert_sums(ranks)
    assert ranks[0].run("listeners") == ["0100007F"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "malformed"),
        ("[" * 100_000, "nests more than"),
        (json.dumps({"server_list": [{"device": [{"rank_id": "1"}]}]}), "without a gap"),
        (json.dumps({"server_list": [{"device": [{"rank_id": "one"}]}]}), 'rank_id is "one"'),
    ],
    ids=["cut", "deep", "gap", "word"],
)
def test_a_bad_rank_table_is_refused(spawn, tmp_path, text, words):
    (tmp_path / "table.json").write_text(text)
    rank = spawn()
    rank.start("join_by_table", str(tmp_path / "table.json"), 0)
    status, message = rank.error()
    assert status == BAD_PARAMETER
    assert words in message


def test_subgroups_work_apart_from_each_other(spawn):
    ranks = joined([spawn() for _ in range(4)])
    halves = [[2, 0], [1, 3]]
    together(ranks, lambda number: ("split", "half", halves[number % 2], halves[number % 2].index(number)))
    assert_sums(ranks[0::2], name="half")
    assert_sums(ranks)
    ranks[0].process.kill()
    assert_sums(ranks[1::2], name="half")


def test_a_rank_that_never_joins_is_named(spawn):
    ranks = [spawn(HCCL_CONNECT_TIMEOUT="1") for _ in range(2)]
    info = ranks[0].run("root_info")
    for number, rank in enumerate(ranks):
        rank.start("join", info, number, 3)
    assert all("2 of 3 did not join within HCCL_CONNECT_TIMEOUT" in rank.error()[1] for rank in ranks)


def test_a_rank_that_makes_no_call_is_named(spawn):
    ranks = joined([spawn(HCCL_EXEC_TIMEOUT="1") for _ in range(2)])
    ranks[0].start("all_reduce", 1)
    status, message = ranks[0].error()
    assert status == TIMED_OUT
    assert "rank 1 did not make the matching call" in message


@pytest.mark.parametrize("when", ["idle", "busy", "with a child"])
def test_a_killed_rank_is_named(spawn, when):
    ranks = joined([spawn() for _ in range(3)])
    child = ranks[1].run("fork", 120) if when == "with a child" else None
    for rank in ranks if when == "busy" else ranks[::2]:
        rank.start("all_reduce", 0, LARGE, "world", 1_000_000)
    time.sleep(0.3)
    ranks[1].process.kill()
    try:
        for rank in ranks[::2]:
            status, message = rank.error()
            assert status == PEER_FAILED
            assert "rank 1 at 127.0.0.1 is gone" in message
            rank.run("leave")
            assert rank.finish() == 0
    finally:
        if child:
            os.kill(child, signal.SIGKILL)


def test_a_forked_child_may_come_and_go(spawn):
    ranks = joined([spawn(), spawn()])
    assert_sums(ranks)
    assert ranks[0].run("fork", 0) == 0
    assert_sums(ranks, LARGE)


@pytest.mark.parametrize("way", ["interface", "torchrun", "table"])
def test_two_hosts(spawn, tmp_path, way):
    variables = {
        "interface": {"HCCL_SOCKET_IFNAME": INTERFACE},
        "torchrun": {"WORLD_SIZE": "3", "LOCAL_WORLD_SIZE": "1", "MASTER_ADDR": ADDRESSES[0]},
    }.get(way, {})
    with Hosts() as hosts:
        ranks = [spawn(hosts.prefix(host), **variables) for host in (0, 1, 1)]
        if way == "table":
            (tmp_path / "table.json").write_text(json.dumps(table((ADDRESSES[0], [0]), (ADDRESSES[1], [1, 2]))))
            together(ranks, lambda number: ("join_by_table", str(tmp_path / "table.json"), number))
        else:
            joined(ranks)
        assert_sums(ranks)
        assert_sums(ranks, LARGE)
        assert hosts.bytes_sent(0) > 4 * LARGE
        ranks[0].process.kill()
        ranks[1].start("all_reduce", 1)
        status, message = ranks[1].error()
        assert status == PEER_FAILED
        assert "rank 0" in message


def test_a_cut_cable_is_an_error_within_the_timeout(spawn):
    with Hosts() as hosts:
        ranks = joined(
            [spawn(hosts.prefix(host), HCCL_SOCKET_IFNAME=INTERFACE, HCCL_EXEC_TIMEOUT="1") for host in (0, 1)]
        )
        assert_sums(ranks)
        hosts.cut()
        for number, rank in enumerate(ranks):
            rank.start("all_reduce", 1)
            assert f"rank {1 - number}" in rank.error()[1]
