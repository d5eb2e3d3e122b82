"""
>>> from types import SimpleNamespace
>>> from shop import ships_free
>>> ships_free(SimpleNamespace(is_large=False, is_local=True))
False
"""
