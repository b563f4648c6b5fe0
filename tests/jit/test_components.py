"""What compiled code reads from a component: options, tables, properties and methods."""

from functools import cached_property

import numpy as np
import pytest

from evoyard import PluginError, Size
from evoyard.contracts.component import Component
from evoyard.jit import bind


class Base(Component):
    bonus: int = 1

    def paid(self, i):
        return i + self.bonus

    @property
    def limit(self):
        return 10 * self.bonus

    @classmethod
    def unit(cls):
        return 2


class Shop(Base):
    size: Size = 3
    rate: float = 0.5
    style: str = "plain"

    def paid(self, i):
        later = sum([Base.paid(self, n) for n in range(self.size)])
        if i < 0:  # What `super` needs has to last past a branch.
            return 0
        return super().paid(i) + later * (self.style == "rich") + self.unit()

    @property
    def limit(self):
        return super().limit + 1

    @classmethod
    def unit(cls):
        return super().unit() + 1

    @cached_property
    def prices(self):
        return np.arange(self.size) * self.rate * 4

    @property
    def broken(self):
        raise OSError("no such file")

    @property
    def huge(self):
        return np.array([2**40])


def takings(shop, i, _):
    return shop.paid(i) + shop.limit + int(shop.prices[i] + np.full(shop.size, shop.rate).sum())


@pytest.mark.parametrize(
    ("options", "is_compiled_in"),
    [({"rate": 1.25}, False), ({"size": 5}, True), ({"style": "rich"}, True)],
)
def test_each_option_takes_effect_and_only_some_need_a_new_kernel(options, is_compiled_in):
    shops = Shop(), Shop(**options)
    usual, other = kernels = [bind(takings, shop) for shop in shops]
    assert [kernel(2, 0) for kernel in kernels] == [takings(shop, 2, 0) for shop in shops]
    assert usual(2, 0) != other(2, 0)
    assert (usual.key != other.key) == is_compiled_in


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda shop, i, _: shop.broken, {}, "`broken`: reading it raised .*no such file"),
        (lambda shop, i, _: shop.huge[i], {}, "does not fit a 32-bit integer"),
        (lambda shop, i, _: shop.bonus + i, {"bonus": 3 * 10**9}, "does not fit a 32-bit integer"),
        (lambda shop, i, _: int(shop.rate * i), {"rate": 1e60}, "does not fit a 32-bit float"),
        (
            lambda shop, i, _: shop.prices.fill(i),
            {},
            "writes to `prices`, which all episodes share",
        ),
        (lambda shop, i, _: shop.rat, {}, "Shop has no `rat`. Did you mean 'rate'"),
        (lambda shop, i, _: len(np.zeros(shop.bonus)), {}, "an option of type `Size`"),
    ],
)
def test_what_cannot_be_had_is_refused_where_it_is_used(function, options, cause):
    with pytest.raises(
        PluginError, match=f"test_components.py:{function.__code__.co_firstlineno}: .*{cause}"
    ):
        bind(function, Shop(**options))
