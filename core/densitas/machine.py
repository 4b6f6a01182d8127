"""What this process may use of the machine, container quotas included."""

import os
from functools import cache
from pathlib import Path

import joblib

_CGROUP_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@cache
def cpu_count() -> int:
    """The usable cores. joblib honours the affinity mask, the cgroup quota and `LOKY_MAX_CPU_COUNT`."""
    return int(joblib.cpu_count())


@cache
def memory_bytes() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    quotas = [path.read_text().strip() for path in _CGROUP_MEMORY_LIMITS if path.exists()]
    return min([physical, *(int(quota) for quota in quotas if quota.isdigit())])
