import sqlite3
from contextlib import closing

import pytest

from densitas_service.errors import StartupError
from densitas_service.records import Marks
from densitas_service.registry import Registry
from densitas_service.server.backups import back_up, restore
from densitas_service.settings import Settings
from densitas_service.storage.files import Files
from densitas_service.storage.setup import prepare
from tests.service.storage.helpers import unpack_format


def query(folder, statement):
    with closing(sqlite3.connect(folder / "densitas.sqlite")) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def live(tmp_path):
    """The first release's data folder, with five ready models and a queued one."""
    unpack_format(1, tmp_path / "live")
    (tmp_path / "live/api-key").write_text("key\n")
    return Settings(data_dir=tmp_path / "live")


def test_an_earlier_releases_folder_is_copied_as_it_is_and_privately(live, tmp_path):
    backup, restored = tmp_path / "a ?#%20 backup", Settings(data_dir=tmp_path / "restored")
    assert back_up(live, backup) == restore(restored, backup)
    for folder in (backup, restored.data_dir):
        for table in ("models", "aliases", "counters", "alembic_version"):
            assert sorted(query(folder, f"SELECT * FROM {table}")) == sorted(
                query(live.data_dir, f"SELECT * FROM {table}")
            )
        assert len(query(folder, "SELECT * FROM workflow_status WHERE status = 'ENQUEUED'")) == 1
        assert (folder / "api-key").read_text() == "key\n"
        assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*")))
    prepare(restored)
    registry = Registry(restored)
    assert len([registry.model(alias.name) for alias in registry.aliases()]) == 5
    registry.stores.engine.dispose()


def test_labels_and_an_aliass_history_are_restored(live, tmp_path):
    prepare(live)
    registry, target = Registry(live), Settings(data_dir=tmp_path / "restored")
    moved, other, *_ = registry.aliases()
    registry.set_alias(moved.name, other.model_id)
    record = registry.update(other.model_id, Marks("Monday", {"team": "risk"}, expose_rows=True))
    back_up(live, tmp_path / "backup")
    restore(target, tmp_path / "backup")
    restored = Registry(target)
    assert (restored.page(search="monday").items, restored.aliases()) == ([record], registry.aliases())
    assert restored.rollback(moved.name).model_id == moved.model_id
    for each in (registry, restored):
        each.stores.engine.dispose()


def test_a_backup_cannot_be_served_from_the_live_storage(live, tmp_path):
    back_up(live, tmp_path / "backup")
    with pytest.raises(StartupError, match="unset DENSITAS_STORAGE_URL"):
        prepare(Settings(data_dir=tmp_path / "backup", storage_url=(live.data_dir / "models").as_uri()))


def test_a_model_deleted_during_a_backup_leaves_no_trace_in_it(live, tmp_path, monkeypatch):
    prepare(live)
    registry, get = Registry(live), Files.get
    doomed = {alias.model_id: alias.name for alias in registry.aliases()[:2]}
    first, second = doomed

    def get_during_deletes(files, key):
        content = get(files, key)
        if key.startswith(tuple(doomed)):  # one goes just after it is read, and the other just before
            registry.delete_alias(doomed.pop(model_id := key[:32]))
            registry.delete(model_id)
        return None if key.startswith(second) else content

    monkeypatch.setattr(Files, "get", get_during_deletes)
    copied = back_up(live, tmp_path / "backup")
    assert (copied.models, copied.broken) == (4, [])
    assert not {first, second} & {path.name[:32] for path in tmp_path.glob("backup/models/*/*")}
    registry.stores.engine.dispose()


def test_a_damaged_artifact_is_named_and_the_rest_is_kept(live, tmp_path):
    damaged = next(live.data_dir.glob("models/*/*.joblib"))
    damaged.write_bytes(b"damaged")
    assert back_up(live, tmp_path / "backup").broken == [damaged.name[:32]]
    assert len(list(tmp_path.glob("backup/models/*/*.joblib"))) == 4


def test_nothing_is_overwritten_and_nothing_is_made_of_nothing(live, tmp_path):
    with pytest.raises(StartupError, match="not empty"):
        back_up(live, live.data_dir)
    with pytest.raises(StartupError, match="no database at"):
        back_up(Settings(data_dir=tmp_path / "typo"), tmp_path / "backup")
    back_up(live, tmp_path / "backup")
    with pytest.raises(StartupError, match="in use"):
        restore(live, tmp_path / "backup")
