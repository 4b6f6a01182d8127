"""What this process may use of the machine, under the limits of its container or its systemd unit."""

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import joblib

# A container with a read-only root can write to shared memory alone. Matplotlib does not load, and the server does not
# start, without a temporary folder.
if not any(os.access(folder, os.W_OK) for folder in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp", ".")):
    tempfile.tempdir = tempfile.tempdir or "/dev/shm"


@cache
def cpu_count() -> int:
    """The usable cores. joblib honours the affinity mask and `LOKY_MAX_CPU_COUNT`, but only the root cgroup's quota."""
    return int(min(joblib.cpu_count(), cgroup_cores()))


@cache
def memory_bytes() -> int:
    """The usable memory."""
    return int(min(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), cgroup_memory()))


def give_way(niceness: int) -> None:
    """Make this process wait for others' turns on a core; and on Linux, be the first killed when memory runs out."""
    os.nice(niceness)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def cgroup_cores(process: Path = Path("/proc/self")) -> float:
    """The tightest CPU quota on a process, rounded up to whole cores; infinite if it has none."""
    quotas = (
        _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        for group in _cgroups(process, "cpu")
    )
    return min((math.ceil(quota[0] / quota[1]) for quota in quotas if quota), default=math.inf)


def cgroup_memory(process: Path = Path("/proc/self")) -> float:
    """The tightest memory limit on a process, in bytes; infinite if it has none."""
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = (limit for group in _cgroups(process, "memory") for name in names for limit in _numbers(group, name))
    return min(limits, default=math.inf)


def _cgroups(process: Path, controller: str) -> Iterator[Path]:
    """The folders of a process's cgroup and of those above it, whose limits all apply. See cgroups(7) and proc(5)."""
    try:
        memberships = [line.split(":", 2) for line in (process / "cgroup").read_text().splitlines()]
        mounts = [line.split() for line in (process / "mountinfo").read_text(errors="replace").splitlines()]
    except OSError:  # not Linux
        return
    for _, controllers, path in memberships:
        for _, _, _, root, mount_point, *_, kind, _, options in mounts:
            version_1 = kind == "cgroup" and controller in controllers.split(",") and controller in options.split(",")
            if version_1 or (kind == "cgroup2" and not controllers):
                # A container may have only its own part of the tree mounted.
                group = PurePosixPath(path)
                inside = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
                yield from (Path(mount_point, part) for part in (inside, *inside.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in these files; none if a file is missing, or says "max" or -1, which mean no limit."""
    with suppress(OSError):
        words = [word for name in names for word in (group / name).read_text().split()]
        if all(word.isdigit() for word in words):
            return [int(word) for word in words]
    return []
