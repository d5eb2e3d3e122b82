import asyncio
from types import SimpleNamespace

import pytest
from shop import ships_free


@pytest.fixture
async def order():
    return SimpleNamespace(is_large=False, is_local=True)


async def test_later(order):
    await asyncio.sleep(0)
    assert not ships_free(order)
