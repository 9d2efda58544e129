import subprocess
import sys

import pytest

from cascade import CascadeError, limits


def test_a_count_past_its_limit_is_refused_with_both_numbers():
    limits.require_at_most(1000, 1000, "seeds")
    with pytest.raises(CascadeError, match="found 1,001 seeds; the limit is 1,000"):
        limits.require_at_most(1001, 1000, "seeds")


def test_more_than_the_machines_memory_is_refused():
    limits.require_memory(1 << 23, "a small model")
    with pytest.raises(CascadeError, match="a huge model needs about 1,000,000,000 MB"):
        limits.require_memory(1e15, "a huge model")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_an_address_space_cap_counts():
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28));"
        "from cascade.limits import available_memory; print(available_memory())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", script])) < 1 << 28


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
def test_a_control_groups_cap_counts(tmp_path, monkeypatch):
    (tmp_path / "memory").mkdir()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        (tmp_path / name).write_text("1000\n")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    assert limits.available_memory() == 0
