import pytest

from densitas_service.errors import StartupError
from densitas_service.server import folder
from densitas_service.settings import Settings


@pytest.mark.parametrize("reason", [{"host": "0.0.0.0"}, {"query_key": "asks"}])
def test_a_needed_key_is_made_once_kept_private_and_pointed_to(tmp_path, caplog, reason):
    settings = Settings(data_dir=tmp_path / "new", **reason)
    key = folder.with_key(settings).api_key.get_secret_value()
    path = settings.data_dir / "api-key"
    assert len(key) >= 40
    assert folder.with_key(settings).api_key.get_secret_value() == key == path.read_text().strip()
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert str(path) in caplog.text
    assert key not in caplog.text


def test_an_emptied_key_file_does_not_open_the_door(tmp_path):
    (tmp_path / "api-key").write_text("\n")
    assert folder.with_key(Settings(data_dir=tmp_path, host="::")).api_key.get_secret_value()


@pytest.mark.parametrize("given", [{}, {"host": "0.0.0.0", "api_key": "mine"}])
def test_no_key_is_made_on_loopback_or_when_one_is_set(tmp_path, given):
    settings = Settings(data_dir=tmp_path, **given)
    assert folder.with_key(settings) == settings
    assert list(tmp_path.iterdir()) == []


def test_two_servers_cannot_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_LOCK_PATIENCE_SECONDS", 0.1)
    with folder.lock_database(tmp_path / "db.sqlite"), pytest.raises(StartupError, match="another densitas"):
        folder.lock_database(tmp_path / "db.sqlite")
    folder.lock_database(tmp_path / "db.sqlite").close()
