"""A task in ordinary Python, for a simulation that cannot be compiled. It needs no Gymnasium."""

import random
from collections import deque

from evoyard import Box, Discrete, PythonTask, option

MOST_STOCK, DAYS = 30, 60


class ShopFloor:
    def __init__(self, lead_time):
        self.lead_time = lead_time

    def reset(self, seed):
        self.rng, self.stock, self.lost = random.Random(seed), 10, 0
        self.deliveries = deque([0] * self.lead_time)
        return self.observation(), {}

    def step(self, order):
        self.deliveries.append(order)
        self.stock = min(MOST_STOCK, self.stock + self.deliveries.popleft())
        demand = self.rng.randint(0, 6)
        sold = min(demand, self.stock)
        self.stock, self.lost = self.stock - sold, self.lost + demand - sold
        profit = 3 * sold - order - 0.1 * self.stock
        return self.observation(), profit, False, False, {"lost_sales": self.lost}

    def observation(self):
        return self.stock, min(MOST_STOCK, sum(self.deliveries))


class Shop(PythonTask):
    """Order stock each day, to meet a random demand after a delay."""

    name = "shop"
    observations = Box(0, MOST_STOCK, names=("in stock", "on order"))
    actions = Discrete(7)
    step_limit = DAYS
    metrics = ("lost_sales",)  # Read from the last step's `info`.

    lead_time: int = option(2, "Days until an order arrives.", ge=0)

    def make(self):
        return ShopFloor(self.lead_time)
