import io
import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

import densitas
from densitas import InputError, ModelFileError
from densitas.columns import read_dataset
from densitas.options import FitOptions
from densitas_service.errors import ConflictError, NotFoundError, QueueFullError
from densitas_service.figures import FitCollector
from densitas_service.records import Marks
from densitas_service.registry import Registry
from densitas_service.storage import catalog
from densitas_service.storage.files import artifact_key, checksum
from tests.fits import QUICK, rows


@pytest.fixture
def registry(idle_registry):
    return idle_registry


@pytest.fixture(scope="module")
def artifact():
    file = io.BytesIO()
    densitas.fit(rows(), **QUICK).save(file)
    return file.getvalue()


@pytest.fixture
def add_ready(registry, artifact):
    def add():
        model_id = submit(registry).id
        registry.stores.files.put(artifact_key(model_id, checksum(artifact)), artifact)
        with registry.stores.transaction() as connection:
            catalog.finish(connection, model_id, "ready", checksum=checksum(artifact))
        return model_id

    return add


def submit(registry, seed=0, key=None, **options):
    options = FitOptions.parse(QUICK | options)
    return registry.submit(read_dataset(rows(seed), options), options, key)


def stored(settings):
    return {path.name.partition(".")[0] for path in settings.data_dir.glob("models/*/*.*")}


def test_a_submitted_fit_is_queued_with_its_options_but_not_its_weights(registry):
    record = submit(registry, weights=[1.0] * 50, bounds={"x0": [-9, None]}, names=["x0", "nul\0"])
    assert (record.status, record.description.rows, record.options.weights) == ("queued", 50, None)
    assert (record.options.params["bandwidth"], record.options.bounds) == (0.5, {"x0": (-9, None)})
    assert registry.get(record.id) == record


def test_racing_retries_with_one_key_make_one_model(registry, idle_settings):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: submit(registry, key="k").id, range(8)))
    assert len(ids) == 1
    assert stored(idle_settings) == ids


@pytest.mark.parametrize("change", [{"seed": 1}, {"transform": "auto"}, {"weights": [1.0] * 49 + [2.0]}])
def test_a_key_cannot_be_reused_for_another_request(registry, change):
    submit(registry, key="k")
    with pytest.raises(InputError, match="Idempotency-Key"):
        submit(registry, key="k", **change)


def test_a_key_covers_the_levels_and_the_given_marks_but_not_the_default_ones(registry):
    def post(levels="ab", marks=Marks("mine"), file_name="a.csv"):  # noqa: B008
        dataset = read_dataset({"x": rows()[:, 0], "y": list(levels) * 25}, FitOptions(), whole_table=True)
        return registry.submit(dataset, FitOptions(), "k", marks, Marks(file_name))

    assert post() == post(file_name="b.csv")
    for change in ({"levels": "cd"}, {"marks": Marks("other")}, {"marks": Marks("mine", expose_rows=True)}):
        with pytest.raises(InputError, match="Idempotency-Key"):
            post(**change)


def test_the_queue_limit_holds_in_a_race_yet_lets_a_retry_through(registry, idle_settings):
    first = submit(registry, key="k")
    with ThreadPoolExecutor(8) as pool:
        errors = [future.exception() for future in [pool.submit(submit, registry) for _ in range(8)]]
    assert sorted(isinstance(error, QueueFullError) for error in errors) == [False] * 2 + [True] * 6
    assert len(stored(idle_settings)) == 3
    assert submit(registry, key="k") == first
    registry.cancel(first.id)
    assert submit(registry).status == "queued"


def test_pages_run_newest_first_and_survive_a_delete(registry):
    ids = [submit(registry).id for _ in range(3)]
    first = registry.page(2)
    assert [record.id for record in first.items] == [ids[2], ids[1]]
    registry.delete(ids[1])
    rest = registry.page(2, first.cursor)
    assert ([record.id for record in rest.items], rest.cursor) == ([ids[0]], None)
    assert registry.page(status="ready").items == []
    with pytest.raises(InputError, match="cursor"):
        registry.page(cursor="9" * 30)


def test_only_an_unfinished_fit_can_be_cancelled(registry, add_ready):
    model_id = submit(registry).id
    assert registry.cancel(model_id) == registry.cancel(model_id)
    with pytest.raises(ConflictError, match="cancelled"):
        registry.model(model_id)
    with pytest.raises(ConflictError, match="ready"):
        registry.cancel(add_ready())


@pytest.mark.parametrize("name", ["", "nope", "a\0b", "../x", "\ud800", "x" * 10_000])
def test_an_unknown_name_is_not_found(registry, name):
    for method in (registry.get, registry.model, registry.cancel, registry.delete, registry.delete_alias):
        with pytest.raises(NotFoundError):
            method(name)


@pytest.mark.parametrize("name", ["AB" * 16, str(uuid.UUID(int=5)), "a/b", ".", "x" * 65, "live\n"])
def test_an_alias_is_a_plain_word_that_cannot_pass_for_an_id(registry, add_ready, name):
    with pytest.raises(InputError, match="alias"):
        registry.set_alias(name, add_ready())


def test_an_alias_points_only_to_a_ready_model_and_protects_it(registry, add_ready, idle_settings):
    old, new = add_ready(), add_ready()
    registry.set_alias("live", old)
    with pytest.raises(ConflictError, match="queued"):
        registry.set_alias("live", submit(registry).id)
    for name in (old, "live"):
        with pytest.raises(ConflictError, match="'live'"):
            registry.delete(name)
    assert registry.set_alias("live", new) == registry.alias("live") == registry.aliases()[0]
    registry.delete(old)
    registry.delete_alias("live")
    registry.delete(new)
    assert not stored(idle_settings) & {old, new}


def test_each_rollback_undoes_one_move_as_a_stack_would(registry, add_ready):
    ids, stack, rng = [add_ready() for _ in range(3)], [], random.Random(0)
    for _ in range(40):
        if len(stack) > 1 and rng.random() < 0.5:
            alias = registry.rollback("live", if_model_id=stack.pop())
        else:
            alias = registry.set_alias("live", model_id := rng.choice(ids))
            stack += [model_id] * (stack[-1:] != [model_id])
        assert [alias.previous_model_id, alias.model_id] == [None, *stack][-2:]


def test_a_rollback_is_refused_if_it_is_a_retry_or_its_model_is_gone(registry, add_ready):
    first, second, third = (registry.set_alias("live", add_ready()).model_id for _ in range(3))
    registry.rollback("live", if_model_id=third)
    with pytest.raises(ConflictError, match="has moved"):
        registry.rollback("live", if_model_id=third)
    registry.delete(first)
    with pytest.raises(ConflictError, match="has been deleted"):
        registry.rollback("live")
    registry.delete_alias("live")
    assert len(registry.set_alias("live", second).history) == 1


def test_a_cached_model_needs_no_database(registry, add_ready):
    registry.set_alias("live", add_ready())
    assert registry.cached("live") is None
    found = registry.model("live")
    statements = []
    sa.event.listen(registry.stores.engine, "before_cursor_execute", lambda *event: statements.append(event))
    assert registry.cached("live") == registry.cached(found.id) == registry.model("live") == found
    assert statements == []


def test_a_change_reaches_a_servers_other_caches_at_once(registry, add_ready, idle_settings):
    other, old, new = Registry(idle_settings), add_ready(), add_ready()
    registry.set_alias("live", old)
    assert other.model("live").id == old
    registry.set_alias("live", new)
    assert other.cached("live") is None
    assert other.model("live").id == new
    for expose_rows in (True, False):
        registry.update(new, Marks(expose_rows=expose_rows))
        assert other.cached(new) is None
        assert other.model("live").expose_rows == other.cached(new).expose_rows == expose_rows
    registry.delete(old)
    with pytest.raises(NotFoundError):
        other.model(old)
    other.stores.engine.dispose()


def test_a_change_whose_process_died_unannounced_is_seen_once_that_is_replaced(registry, add_ready, idle_settings):
    model_id, dying = add_ready(), Registry(idle_settings)
    registry.model(model_id)
    dying.loader.announce_change = sys.exit
    with pytest.raises(SystemExit):
        dying.delete(model_id)
    dying.stores.engine.dispose()
    Registry(idle_settings)
    with pytest.raises(NotFoundError):
        registry.model(model_id)


def test_a_model_deleted_while_it_loads_is_not_cached(registry, add_ready, monkeypatch):
    model_id, load = add_ready(), densitas.load

    def load_slowly(file):
        registry.delete(model_id)
        registry.loader.refresh()
        return load(file)

    monkeypatch.setattr(densitas, "load", load_slowly)
    with pytest.raises(NotFoundError):
        registry.model(model_id)
    assert registry.cached(model_id) is None


def test_a_damaged_or_missing_artifact_is_never_opened(registry, add_ready, artifact):
    model_id = add_ready()
    key = artifact_key(model_id, checksum(artifact))
    registry.stores.files.put(key, artifact[:-9] + bytes([artifact[-9] ^ 1]) + artifact[-8:])
    for method in (registry.model, registry.artifact):
        with pytest.raises(ModelFileError, match="damaged"):
            method(model_id)
    registry.stores.files.delete(key)
    with pytest.raises(ModelFileError, match="missing"):
        registry.model(model_id)
    registry.delete(model_id)


def test_the_totals_outlive_the_models(registry):
    submit(registry)
    registry.delete(registry.cancel(submit(registry).id).id)
    samples = [sample for metric in FitCollector(registry).collect() for sample in metric.samples]
    values = {(sample.name, sample.labels.get("status")): sample.value for sample in samples}
    assert values["densitas_fits_accepted_total", None] == 2
    assert values["densitas_fits_total", "cancelled"] == values["densitas_models", "queued"] == 1
    assert values["densitas_models", "cancelled"] == 0
