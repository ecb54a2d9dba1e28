"""The keys that turn a benchmark into an experiment: figures, published columns and varied settings."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice, product

from crackbench.config import catalog
from crackbench.config.settings import (
    VARY_PREFIX,
    Settings,
    format_value,
    list_replaced_keys,
    merge_settings,
    parse_list,
    split_scope,
)
from crackbench.errors import UserError, make_unknown_name_error, shorten_text

KEYS = ("experiment", "series", "figures", "published", "test_on", "reference", "factors")
FIGURES = (
    *("predictions", "confusion", "timing", "transfer", "runs", "steps"),
    *("curves", "roc", "variants", "localisation", "stages"),
)


@dataclass(frozen=True)
class Experiment:
    name: str  # Of the directory for its tables and figures. Empty for a plain benchmark.
    series: str  # Experiments of one series share a default directory, and so reuse each other's runs.
    figures: list[str]
    published: str
    test_on: list[str]
    reference: str  # The row from which the table gives differences.
    factors: list[str]  # Keys whose values the table shows in columns.


def parse_experiment(settings: Settings) -> Experiment:
    name, series, published, reference = (
        format_value(settings.get(key, "")).strip() for key in ("experiment", "series", "published", "reference")
    )
    figures, test_on, factors = (parse_list(settings.get(key, "")) for key in ("figures", "test_on", "factors"))
    for figure in figures:
        if figure not in FIGURES:
            raise make_unknown_name_error("figure", figure, FIGURES)
    if published and published not in catalog.get_published_tables():
        raise make_unknown_name_error("published table", published, catalog.get_published_tables())
    if not re.fullmatch(r"[\w-]{0,60}", name):
        raise UserError(f"experiment is '{shorten_text(name)}', but must be up to 60 letters, digits, '-' and '_'.")
    if "transfer" in figures and not test_on:
        raise UserError("figures=transfer needs other datasets. Name them, as in test_on=cfd,cracktree.")
    name = name or ("figures" if figures or published else "")
    return Experiment(name, series, figures, published, test_on, reference, factors)


def parse_variant(variant: str) -> list[str]:
    """Return the unscoped keys in a run's `variant`."""
    return [split_scope(item.partition("=")[0])[1] for item in variant.split(", ") if "=" in item]


def expand_variants(settings: Settings, method: str, keys: Collection[str], max_count: int) -> list[Settings]:
    """Return one method's settings for each combination of the `vary.KEY` lists, with its label as `variant`.

    A list does not count if it is not among the method's `keys`, or if a later setting replaces it.
    """
    varied: dict[str, list[str]] = {}
    for key, value in settings.items():
        scope, unscoped = split_scope(key)
        if key.startswith(VARY_PREFIX) and not (parse_list(value) and "." in key.removeprefix(VARY_PREFIX)):
            raise UserError(f"{key} needs a key within a section and its values, as in vary.train.lr=1e-3,1e-4.")
        if key.startswith(VARY_PREFIX) and re.search(r"[])]\s*,\s*[\[(]", format_value(value)):
            raise UserError(f"{key} is a list of lists, but takes single values. Run one benchmark for each list.")
        if scope == method or (not scope and unscoped in keys):
            replaced = list_replaced_keys(unscoped, value)
            varied = {name: values for name, values in varied.items() if split_scope(name)[1] not in replaced}
            if key.startswith(VARY_PREFIX):
                varied[key.removeprefix(VARY_PREFIX)] = list(dict.fromkeys(parse_list(value)))
    variants = []
    for combination in islice(product(*varied.values()), max_count):
        chosen = dict(zip(varied, combination, strict=True))
        label = ", ".join(f"{key}={value}" for key, value in chosen.items())
        variants.append(merge_settings(settings, {**chosen, "variant": label}))
    return variants
