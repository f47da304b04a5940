"""What a model's tokens cost in dollars, by its maker's list."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from lcc._core.llms import model_named


class ListPrice(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float


# By family, version and variant. A model that is not here has no price: none is guessed.
_LIST_PRICES = {
    "fable 5.0": ListPrice(10, 50),
    "fable 5.1": ListPrice(10, 50),
    "fable 5.2": ListPrice(8, 40),
    "haiku 3.5": ListPrice(0.8, 4),
    "haiku 4.5": ListPrice(1, 5),
    "opus 4.0": ListPrice(15, 75),
    "opus 4.1": ListPrice(15, 75),
    "opus 4.5": ListPrice(5, 25),
    "opus 4.6": ListPrice(5, 25),
    "opus 4.7": ListPrice(5, 25),
    "opus 4.8": ListPrice(5, 25),
    "opus 5.0": ListPrice(5, 25),
    "opus 5.5": ListPrice(4, 20),
    "opus 5.6": ListPrice(4, 20),
    "sonnet 3.7": ListPrice(3, 15),
    "sonnet 4.0": ListPrice(3, 15),
    "sonnet 4.5": ListPrice(3, 15),
    "sonnet 4.6": ListPrice(3, 15),
    "sonnet 5.0": ListPrice(2, 10),
    "sonnet 5.5": ListPrice(2, 10),
    "gpt 4.1": ListPrice(2, 8),
    "gpt 5.0": ListPrice(1.25, 10),
    "gpt 5.0 mini": ListPrice(0.25, 2),
    "gpt 5.2": ListPrice(1.75, 14),
    "gpt 5.3": ListPrice(1.75, 14),
    "gpt 5.4": ListPrice(2.5, 15),
    "gpt 5.4 mini": ListPrice(0.75, 4.5),
    "gpt 5.4 nano": ListPrice(0.2, 1.25),
    "gpt 5.5": ListPrice(5, 30),
    "gpt 5.6": ListPrice(5, 30),
    "gpt 5.6 sol": ListPrice(5, 30),
    "gpt 5.6 terra": ListPrice(2, 12),
    "gpt 5.6 luna": ListPrice(0.2, 1.2),
    "gpt 6.0 sol": ListPrice(2, 10),
    "gpt 6.0 luna": ListPrice(0.1, 0.5),
}
_VARIANT = r"\b(mini|nano|pro|spark|sol|terra|luna)\b"


@cache
def list_price(name: str) -> ListPrice | None:
    """Return the price of the model with this name, if lcc knows it."""
    model = model_named(name)
    major, minor = model.version
    variants = re.findall(_VARIANT, name.lower()) if model.family == "gpt" else []
    return _LIST_PRICES.get(" ".join([model.family, f"{major}.{minor}", *variants]))
