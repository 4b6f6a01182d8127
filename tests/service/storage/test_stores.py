import pytest

from densitas.columns import read_dataset
from densitas.options import FitOptions
from densitas_service.storage import catalog, leftovers
from densitas_service.storage.files import artifact_key, rows_key
from densitas_service.storage.setup import prepare
from tests.fits import rows

OWN, OTHER = "a" * 64, "b" * 64


@pytest.fixture
def folder(idle_settings):
    [found] = idle_settings.data_dir.glob("models/*")
    return found


def submit(registry):
    return registry.submit(read_dataset(rows(), FitOptions()), FitOptions()).id


def announce(stores, key):
    with stores.transaction() as connection:
        leftovers.add(connection, key, leftovers.WRITING_SECONDS)


def write(stores, key):
    """As a writer that dies before its model holds the file."""
    announce(stores, key)
    stores.files.put(key, b".")


def test_a_sweep_never_takes_a_file_that_this_database_did_not_write(idle_registry, idle_settings, folder):
    cancelled = idle_registry.cancel(submit(idle_registry)).id
    for name in ("notes.txt", rows_key("0" * 32), artifact_key("0" * 32, OTHER), artifact_key(cancelled, OTHER)):
        (folder / name).touch()
    before = set(folder.iterdir())
    prepare(idle_settings)
    assert set(folder.iterdir()) == before


def test_the_rows_of_a_post_that_died_are_swept_once_it_cannot_be_alive(
    idle_registry, idle_settings, folder, monkeypatch
):
    def die(*_, **__):
        raise SystemExit

    monkeypatch.setattr(catalog, "insert", die)
    with pytest.raises(SystemExit):
        submit(idle_registry)
    (folder / f"{rows_key('0' * 32)}#1").touch()
    idle_registry.stores.sweep()
    assert len(list(folder.glob("*.*"))) == 2
    prepare(idle_settings)
    assert list(folder.glob("*.*")) == []


@pytest.mark.parametrize(
    ("status", "kept"),
    [("queued", {OWN, OTHER}), ("ready", {OWN}), ("failed", {OWN, OTHER}), ("cancelled", set())],
)
def test_the_artifacts_of_runs_that_died_are_swept_or_go_with_their_model(idle_registry, folder, status, kept):
    stores, model_id = idle_registry.stores, submit(idle_registry)
    for checksum in (OWN, OTHER):
        write(stores, artifact_key(model_id, checksum))
    if status != "queued":
        with stores.transaction() as connection:
            catalog.finish(connection, model_id, status, checksum=OWN if status == "ready" else None)
    stores.sweep(alone=True)
    assert {path.name for path in folder.glob("*.joblib")} == {artifact_key(model_id, checksum) for checksum in kept}
    assert (folder / rows_key(model_id)).exists() == (status == "queued")
    idle_registry.delete(model_id)
    assert list(folder.glob("*.*")) == []


@pytest.mark.parametrize("end", ["cancel", "delete"])
def test_an_artifact_that_lands_after_its_model_has_ended_is_swept(idle_registry, folder, end):
    stores, model_id = idle_registry.stores, submit(idle_registry)
    key = artifact_key(model_id, OWN)
    announce(stores, key)
    getattr(idle_registry, end)(model_id)
    stores.files.put(key, b".")  # and then its worker is killed
    stores.sweep(alone=True)
    assert list(folder.glob("*.*")) == []


def test_an_artifact_that_lands_during_its_models_delete_is_swept(idle_registry, folder, monkeypatch):
    stores, model_id = idle_registry.stores, submit(idle_registry)
    key, delete = artifact_key(model_id, OWN), stores.files.delete
    announce(stores, key)

    def delete_too_early(name):
        delete(name)
        if name == key:
            stores.files.put(key, b".")
            with stores.transaction() as connection:
                leftovers.add(connection, key)

    with monkeypatch.context() as patch:
        patch.setattr(stores.files, "delete", delete_too_early)
        idle_registry.delete(model_id)
    stores.sweep()
    assert list(folder.glob("*.*")) == []
