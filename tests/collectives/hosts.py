"""Two hosts on one machine: network namespaces that a cable joins, and that share no memory."""

import os
import shutil
import subprocess
import time
from contextlib import AbstractContextManager

import pytest

ADDRESSES = ["192.0.2.1", "192.0.2.2"]
INTERFACE = "cable"
OWN_MEMORY = ["unshare", "--ipc", "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]


def ip(*arguments, check=True):
    return subprocess.run(["ip", *arguments], check=check, capture_output=True, text=True)


class Hosts(AbstractContextManager):
    def __init__(self):
        self.names = [f"uncanny-{os.getpid()}-{number}" for number in range(2)]
        if not shutil.which("ip") or ip("netns", "add", self.names[0], check=False).returncode:
            pytest.skip("this user cannot make network namespaces with `ip netns`")
        first, second = self.names
        ip("netns", "add", second)
        ip("link", "add", INTERFACE, "netns", first, "type", "veth", "peer", "name", INTERFACE, "netns", second)
        for name, address in zip(self.names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", INTERFACE)
            for interface in ("lo", INTERFACE):
                ip("-n", name, "link", "set", interface, "up")
        # The kernel takes up to a second to call a link running, and UCX passes over one that is not.
        while any("state UP" not in ip("-n", name, "link", "show", INTERFACE).stdout for name in self.names):
            time.sleep(0.05)

    def prefix(self, host):
        """Goes before a command."""
        return ["ip", "netns", "exec", self.names[host], *OWN_MEMORY]

    def bytes_sent(self, host):
        return int(
            ip("netns", "exec", self.names[host], "cat", f"/sys/class/net/{INTERFACE}/statistics/tx_bytes").stdout
        )

    def cut(self):
        ip("-n", self.names[1], "link", "set", INTERFACE, "down")

    def __exit__(self, *_):
        for name in self.names:
            ip("netns", "delete", name)
