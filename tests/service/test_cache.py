from types import SimpleNamespace

from densitas_service.cache import Loaded, ModelCache

MB = 2**20


def loaded(model_id, size):
    return Loaded(model_id, SimpleNamespace(nbytes=size * MB), expose_rows=False)


def filled(budget, **sizes):
    cache = ModelCache(budget * MB)
    for name, size in sizes.items():
        cache.put(name, loaded(name, size))
    return cache


def test_the_least_recently_used_model_goes_first():
    cache = filled(10, a=3, b=3, c=3)
    cache.get("a")
    cache.put("d", loaded("d", 3))
    assert cache.ids() == {"a", "c", "d"}


def test_a_model_over_the_budget_is_held_alone():
    assert filled(10, a=3, b=30).ids() == {"b"}
    assert filled(10, b=30, a=3).ids() == {"a"}


def test_many_tiny_models_are_bounded_too():
    assert len(filled(1, **{str(index): 0 for index in range(1000)}).ids()) < 100


def test_forgetting_frees_the_bytes_and_every_alias():
    cache = filled(10, a=4, b=4)
    cache.put("live", cache.get("b"))
    assert cache.get("live").id == "b"
    cache.update({"b": True})
    cache.put("c", loaded("c", 4))
    assert cache.ids() == {"b", "c"}
    assert cache.get("b").expose_rows
    assert cache.get("live") is None
