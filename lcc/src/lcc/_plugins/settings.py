"""The settings, their defaults, and the ranges that they may take."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import platformdirs

from lcc._core.errors import InputError

if TYPE_CHECKING:
    from lcc._core.llms import Prices

T = TypeVar("T")


def _setting(default: T, help: str, *, of_provider: bool = False, is_path: bool = False) -> T:
    metadata = {"help": help, "of_provider": of_provider, "is_path": is_path}
    return field(default=default, metadata=metadata)


class ProviderOption(NamedTuple):
    """A provider's own setting that has a flag, under the name `PROVIDER_KEY`."""

    provider: str
    key: str
    value: str
    is_path: bool


@dataclass(frozen=True)
class Settings:
    provider: str = _setting("auto", "Who chooses what leaves. A remote one needs consent too.")
    rules_mode: str = _setting(
        "",
        "What `rules` may remove: lossless, recoverable or stashed. Makes `auto` use `rules`.",
        of_provider=True,
    )
    specialist_model: str = _setting(
        "", "A model from `lcc train`, in place of the shipped one.", of_provider=True, is_path=True
    )
    reduce: float = _setting(0.5, "The share of the context's tokens to remove.")
    max_tokens: int = _setting(0, "The size to get under, in place of `reduce`. 0 is off.")
    min_reduction: float = _setting(0.25, "A pass that saves less is not worth it.")
    preserve_recent: int = _setting(6, "How many of the last texts, calls and results stay.")
    inputs: bool = _setting(False, "Also put stubs into large old tool inputs.")
    fold: str = _setting(
        "",
        "The most that may fold: none, calls or messages. Unset: calls in a session file, "
        "messages in a live window, none in an array.",
    )
    deep: bool = _setting(False, "Remove most old tool traffic, in place of `reduce`.")
    keep_share: float = _setting(
        0.07, "The share of the window that a deep pass typically leaves to old tool traffic."
    )
    keep_regex: tuple[str, ...] = _setting((), "Protect what matches one of these.")
    keep_tool: tuple[str, ...] = _setting((), "Protect the tools that match one of these globs.")
    keep_path: tuple[str, ...] = _setting((), "Protect the files that match one of these globs.")
    require_exact_tokens: bool = _setting(False, "Fail with code 3 rather than estimate.")
    stash: str = _setting("", "A folder, `sqlite:///FILE` or `s3://BUCKET/PREFIX`.", is_path=True)
    stash_dir: str = _setting(
        "", "The stash when `stash` is not set. Unset: in the data folder.", is_path=True
    )
    data_dir: str = _setting(
        "", "Where the stash, ledger, reports and trash are kept.", is_path=True
    )
    disable_network: bool = _setting(False, "Stop every connection, whatever else is set.")
    model: str = _setting("", "The language model, for inputs that name none that lcc knows.")
    cache_read_price: float | None = _setting(
        None, "A cache read's price, if uncached input costs 1. Unset, it follows the model."
    )
    cache_write_price: float | None = _setting(
        None, "A cache write's price. Unset, it follows the model and the cache's lifetime."
    )
    keep_reports: int = _setting(50, "How many reports of past passes are kept.")
    plugin_timeout: float = _setting(
        20.0, "Seconds that a plugin's import may take. Windows sets no limit."
    )
    readers: tuple[str, ...] = _setting(
        (), "The readers to try first. lcc's own follow, then others by name, and `text` last."
    )
    plugins: Mapping[str, Mapping[str, Any]] = field(
        default_factory=dict, metadata={"help": "Plugins' own settings, as `[plugins.NAME]`."}
    )

    @property
    def data_folder(self) -> Path:
        return Path(os.path.expanduser(self.data_dir or platformdirs.user_data_dir("lcc", False)))

    def provider_options(self) -> list[ProviderOption]:
        """Those of the providers' own settings that the user has given by these short names."""
        options = []
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value and setting.metadata.get("of_provider"):
                provider, _, key = setting.name.partition("_")
                options.append(ProviderOption(provider, key, value, setting.metadata["is_path"]))
        return options

    def prices(self, model: str, cache_seconds: int) -> Prices:
        """The prompt cache's prices for a model and lifetime, under those that the user set."""
        from lcc._core.llms import list_prices, model_named

        if not model_named(model).family:
            model = self.model
        prices = list_prices(model, cache_seconds)
        if self.cache_read_price is not None:
            prices = prices._replace(read=self.cache_read_price)
        if self.cache_write_price is not None:
            prices = prices._replace(write=self.cache_write_price)
        return prices


def check_range(name: str, value: Any) -> None:
    """Refuse a value that a setting cannot take. NaN fails every comparison, and so is refused."""
    if name == "fold" and value.strip().lower() not in ("", "none", "calls", "messages"):
        raise InputError(f"fold is '{value}'; give none, calls or messages")
    if name in ("reduce", "min_reduction", "keep_share") and not 0 <= value <= 1:
        raise InputError(f"{name} is {value}; give a share from 0 to 1, such as 0.5")
    counts = ("max_tokens", "preserve_recent", "keep_reports", "cache_write_price")
    if name in counts and not value >= 0:
        raise InputError(f"{name} is {value}; it cannot be negative")
    if name in ("cache_read_price", "plugin_timeout") and not value > 0:
        raise InputError(f"{name} is {value}; it must be above 0")
