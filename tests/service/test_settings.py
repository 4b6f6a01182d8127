import re
from pathlib import Path

import pytest

from densitas import InputError
from densitas_service.settings import Settings, is_loopback


def test_a_flag_overrides_its_variable_and_an_empty_variable_is_unset(monkeypatch):
    for name, value in {"PORT": "1", "MAX_ROWS": "7", "WORKERS": "3", "API_KEY": ""}.items():
        monkeypatch.setenv(f"DENSITAS_{name}", value)
    settings = Settings.read(port=2, workers=None)
    assert (settings.port, settings.max_rows, settings.workers, settings.api_key) == (2, 7, 3, None)


def test_a_bad_setting_is_named_and_no_key_is_quoted():
    with pytest.raises(InputError, match="max_rows"):
        Settings.read(max_rows=0)
    with pytest.raises(InputError, match="must differ") as raised:
        Settings.read(api_key="hunter2", query_key="hunter2")
    assert "hunter2" not in str(raised.value)
    assert "hunter2" not in repr(Settings(api_key="hunter2", database_url="postgresql://me:hunter2@localhost/db"))


def test_only_this_machine_counts_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.8.8", "::1", "LocalHost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "localhost.example"]))


def test_the_operations_page_lists_exactly_the_settings():
    page = Path(__file__).parents[2].joinpath("docs/operations.md").read_text()
    listed = re.findall(r"^\| `DENSITAS_(\w+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
