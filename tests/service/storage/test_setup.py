import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from densitas.columns import read_dataset
from densitas.options import FitOptions
from densitas_service.errors import StartupError
from densitas_service.settings import Settings
from densitas_service.storage.schema import metadata
from densitas_service.storage.setup import prepare
from tests.fits import rows


def test_the_migrations_build_the_declared_schema(idle_registry):
    def ours(name, kind, _):
        return kind != "table" or name in metadata.tables  # the rest are DBOS's

    with idle_registry.stores.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts={"include_name": ours}), metadata) == []


def test_a_database_from_a_later_release_is_refused(idle_registry, idle_settings):
    with idle_registry.stores.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartupError, match="newer release"):
        prepare(idle_settings)


@pytest.mark.parametrize(
    ("setting", "value", "complaint"),
    [
        ("storage_url", "file://{}/elsewhere", "lacks this database's files"),
        ("storage_url", "bucket", "must be s3://"),
        ("database_url", "mysql://me:hunter2@localhost/db", "must be postgresql://"),
        ("database_url", "me:hunter2", "must be postgresql://"),
        ("database_url", "sqlite:///:memory:", "sqlite:///FILE"),
    ],
)
def test_a_wrong_url_is_refused_and_not_quoted(idle_settings, tmp_path, setting, value, complaint):
    with pytest.raises(StartupError, match=complaint) as raised:
        prepare(Settings(data_dir=idle_settings.data_dir, **{setting: value.format(tmp_path)}))
    assert "hunter2" not in str(raised.value)


def test_an_old_sqlite_is_refused_by_name(idle_settings, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StartupError, match=r"needs 3\.35 or newer"):
        prepare(idle_settings)


def test_a_new_database_does_not_sweep_away_a_lost_ones_files(idle_registry, idle_settings, tmp_path):
    idle_registry.submit(read_dataset(rows(), FitOptions()), FitOptions())
    storage = idle_settings.data_dir / "models"
    before = set(storage.rglob("*"))
    prepare(Settings(data_dir=tmp_path, storage_url=storage.as_uri()))
    assert set(storage.rglob("*")) > before
