"""Everything that reaches into Numba's compiler, and so pins its minor version. Only `compiled.py` imports it.

It is here to make the first fit after an install quick, and the cache on disk safe. None of it changes what a
compiled function computes.
"""
