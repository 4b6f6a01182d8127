from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from densitas.numerics.parallel import SerialBlas, for_blocks, parallel_map


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_results_keep_their_order_when_calls_nest():
    assert (
        parallel_map(lambda i: parallel_map(lambda j: i * j, range(5)), range(9))
        == np.outer(range(9), range(5)).tolist()
    )


def test_an_error_reaches_the_caller_and_blas_gets_its_threads_back():
    before = blas_threads()
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda i: 1 / (i - 7), range(20))
    assert blas_threads() == before


def test_blas_is_held_from_any_thread():
    def held():
        with SerialBlas():
            return set(blas_threads())

    with ThreadPoolExecutor(1) as pool:
        assert held() == pool.submit(held).result() == held() == {1}


@pytest.mark.parametrize("ns_each", [1, 1e3, 1e9])
def test_blocks_cover_each_item_once(ns_each):
    blocks = []
    for_blocks(lambda part: blocks.append(range(1001)[part]), 1001, ns_each, most=64)
    assert sorted(i for block in blocks for i in block) == list(range(1001))
    assert max(map(len, blocks)) <= 64
