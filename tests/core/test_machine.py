import math

import pytest

from densitas.machine import cgroup_cores, cgroup_memory

V2 = "30 23 0:26 {root} {mount} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = (
    "37 36 0:33 {root} {mount}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "40 36 0:36 {root} {mount}/memory rw shared:9 - cgroup cgroup rw,memory"
)
LAYOUTS = {
    "a systemd unit, whose slice has the tighter memory limit": (
        "0::/system.slice/densitas.service",
        (V2, "/"),
        {
            "system.slice/memory.max": "1000",
            "system.slice/cpu.max": "max 100000",
            "system.slice/densitas.service/memory.max": "2000",
            "system.slice/densitas.service/cpu.max": "150000 100000",
            "system.slice/other.service/memory.max": "5",
        },
        (2, 1000),
    ),
    "systemd's MemoryHigh": ("0::/a", (V2, "/"), {"a/memory.max": "max", "a/memory.high": "700"}, (math.inf, 700)),
    "a container": ("0::/", (V2, "/"), {"memory.max": "300", "cpu.max": "20000 100000"}, (1, 300)),
    "a unit under version 1": (
        "4:memory:/a/b\n2:cpu,cpuacct:/a\n1:name=systemd:/a/b",
        (V1, "/"),
        {
            "memory/memory.limit_in_bytes": "9223372036854771712",
            "memory/a/b/memory.limit_in_bytes": "4096",
            "cpu/cpu.cfs_quota_us": "-1",
            "cpu/cpu.cfs_period_us": "100000",
            "cpu/a/cpu.cfs_quota_us": "300000",
            "cpu/a/cpu.cfs_period_us": "100000",
        },
        (3, 4096),
    ),
    "a container under version 1": (
        "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
        (V1, "/docker/abc"),
        {"memory/memory.limit_in_bytes": "512"},
        (math.inf, 512),
    ),
}


@pytest.mark.parametrize(("membership", "mounts", "files", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_above_a_process_applies(tmp_path, membership, mounts, files, expected):
    (tmp_path / "cgroup").write_text(membership + "\n")
    (tmp_path / "mountinfo").write_text(mounts[0].format(root=mounts[1], mount=tmp_path / "fs") + "\n")
    for name, content in files.items():
        (path := tmp_path / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content + "\n")
    assert (cgroup_cores(tmp_path), cgroup_memory(tmp_path)) == expected


def test_a_system_without_cgroups_has_no_limits(tmp_path):
    assert cgroup_cores(tmp_path) == cgroup_memory(tmp_path) == math.inf
