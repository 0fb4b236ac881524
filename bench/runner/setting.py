"""Describes the machine and the versions that a run used."""

import json
import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from .driver import BUILT, SOURCES


def describe(languages: set[str]) -> dict[str, str]:
    """The hardware, and the runtime and peers of each of `languages`."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0))
    crate = _output("cargo", "pkgid", "redis").strip().rpartition("@")[2]
    setting = {
        "Hardware": f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB, Linux",
        "Rust": f"{_output('rustc', '--version').split()[1]}, redis {crate}",
    }
    if "python" in languages:
        peers = [f"{name} {version(name)}" for name in ("redis", "hiredis", "python-redis-lock")]
        setting["Python"] = ", ".join([platform.python_version(), *peers])
    if "node" in languages:
        packages = json.loads((SOURCES / "node" / "package.json").read_text())["dependencies"]
        peers = [f"{name} {number}" for name, number in packages.items()]
        setting["Node"] = ", ".join([_output("node", "--version").strip("v\n"), *peers])
    if "java" in languages:
        pattern = r"/(redisson|jedis|spring-integration-redis|lettuce-core)-(\d[^/]*)\.jar"
        jars = re.findall(pattern, (BUILT / "java" / "peers").read_text())
        setting["Java"] = ", ".join([_output("java", "--version").split()[1], *map(" ".join, jars)])
    return setting


def _output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
