"""The runs that a study consists of: variants of one config, which share their seeds."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evoyard.config.draft import Draft, Origin, flatten
from evoyard.config.resolving import resolve
from evoyard.config.schema import Config
from evoyard.config.validation import validate
from evoyard.contracts.component import Component, Options, option
from evoyard.contracts.paper import Reading
from evoyard.contracts.sets import SetSearch
from evoyard.contracts.task import USUAL_METRICS
from evoyard.errors import InputError, suggest
from evoyard.local_code import IN_MEMORY, references_of
from evoyard.storage.bundle import Bundle
from evoyard.storage.folders import slug
from evoyard.versions import FORMAT

MOST_VARIANTS, MOST_RUNS = 1000, 100_000
CYCLE, SEED_SHARE = "cycle", "seed_share"


class StudyOptions(Options):
    """What `evoyard study` repeats and compares."""

    seeds: int = option(10, "Runs of each variant. Seeds count up from `seed`.", ge=1, le=MOST_RUNS)
    vary: dict[str, Any] = option({}, "Lists of values by key. Their product gives the variants.")
    variants: dict[str, dict[str, Any]] = option({}, "Changes by name, each crossed with `vary`.")
    cycle: dict[str, Any] = option({}, "Lists of values that a variant's seeds take in turn.")
    target: float | None = option(
        None, "A score to count steps to. By default the task's `solved`."
    )
    measure: str | None = option(
        None, "A metric or a set's quality to compare. By default the quality, or `test_score`."
    )
    level: float = option(
        0.05, "The chance of claiming any difference that is not there.", gt=0, lt=0.5
    )


def seeds_of(variant: Mapping[str, Any], seeds: int) -> int:
    """Return how many of a study's seeds a variant takes."""
    return max(1, math.ceil(round(seeds * variant.get(SEED_SHARE, 1), 6)))


@dataclass(frozen=True)
class Job:
    """One run. The table's paths are relative to the study's folder."""

    variant: str
    seed: int
    place: str
    table: dict[str, Any]


@dataclass(frozen=True)
class StudyPlan:
    """A study as it is stored: each variant is a complete config, so it needs no presets."""

    options: StudyOptions

    def jobs(self) -> Iterator[Job]:
        """Yield the runs in such an order that all variants advance together."""
        counts = [
            seeds_of(variant, self.options.seeds) for variant in self.options.variants.values()
        ]
        turns = [(n / count, index, n) for index, count in enumerate(counts) for n in range(count)]
        variants = list(self.options.variants.items())
        for _, index, number in sorted(turns):
            (name, variant), draft = variants[index], Draft()
            draft.merge(_without(variant, CYCLE, SEED_SHARE, "plugins"), Origin(name))
            turn = {
                key: items[number % len(items)] for key, items in flatten(variant.get(CYCLE, {}))
            }
            draft.merge({**turn, "seed": (seed := variant["seed"] + number)}, Origin(name))
            table = draft.data | {"plugins": variant["plugins"]}
            yield Job(name, seed, f"runs/{index + 1}-{slug(name)}/seed-{seed}", table)

    def table(self) -> dict[str, Any]:
        """Return the study's config.toml."""
        return {
            "format": FORMAT,
            "study": self.options.model_dump(exclude_none=True, exclude={"vary", CYCLE}),
        }


def read_options(draft: Draft) -> StudyOptions:
    """Validate a draft's `[study]`, and refuse one that is too large before making any of it."""
    options = validate(StudyOptions, draft.data.get("study", {}), draft, ("study",))
    count = max(1, len(options.variants)) * math.prod(
        map(len, _lists(draft, "vary", options.vary).values())
    )
    if count > MOST_VARIANTS or count * options.seeds > MOST_RUNS:
        raise draft.refusal(
            ("study",),
            f"{count:,} variants with {options.seeds:,} seeds are past the limits of "
            f"{MOST_VARIANTS:,} variants and {MOST_RUNS:,} runs.",
        )
    return options


def make_plan(
    draft: Draft, with_defaults: bool = True, readings: Sequence[Reading] = ()
) -> tuple[StudyPlan, dict[str, Config], Bundle]:
    """Check every variant, and return the plan, each variant's config, and the files they name."""
    options, bundle = read_options(draft), Bundle()
    configs: dict[str, Config] = {}
    tables = {}

    def add(name: str, variant: Draft, own: dict[str, Any]) -> str:
        config, cycle = resolve(variant, with_defaults), own.get(CYCLE, {})
        name = name or config.title
        if name in configs:
            raise draft.refusal(("study", "vary"), f"the variant '{name}' comes twice.")
        if type(share := own.get(SEED_SHARE, 1)) not in (int, float) or not 0 < share <= 1:
            problem = f"expected a number above 0 and up to 1, not {share!r}."
            raise draft.refusal(("study", "variants", name, SEED_SHARE), problem)
        turns = max(map(len, cycle.values()), default=0)
        for turn in range(min(seeds_of(own, options.seeds), turns)):
            turned, values = variant.copy(), {k: v[turn % len(v)] for k, v in cycle.items()}
            turned.merge(values, _place(draft, name))
            resolve(turned, with_defaults)
        if options.measure not in (None, *(known := _measures(config))):
            problem = f"'{name}' has no '{options.measure}'. {suggest(str(options.measure), known)}"
            raise draft.refusal(("study", "measure"), problem)
        configs[name], tables[name] = config, bundle.table(config) | own
        return name

    mains = {add(name, *rest): rest for name, *rest in _variants(draft, options)}
    for reading in readings:
        for main in reading.variants or mains:
            if main not in mains:
                problem = f"The reading '{reading.name}' names no variant of the study: '{main}'."
                raise InputError(f"{problem} {suggest(main, mains)}")
            variant, own = (part.copy() for part in mains[main])
            variant.merge(reading.changes, _place(draft, name := reading.variant(main)))
            add(
                name,
                variant,
                own | ({SEED_SHARE: reading.variants[main]} if reading.variants else {}),
            )
    thresholds = {config.task.solved for config in configs.values()}
    target = thresholds.pop() if options.target is None and len(thresholds) == 1 else options.target
    complete = {"variants": tables, "target": target, "vary": {}, "cycle": {}}
    return StudyPlan(options.model_copy(update=complete)), configs, bundle


def _measures(config: Config) -> list[str]:
    """List what a study can compare of a config's runs."""
    search, names = config.optimizer, ["test_score", *config.task.metrics]
    if isinstance(search, SetSearch):
        names += [
            *search.axes.names,
            *search.axes.quality(np.zeros((0, 1 + len(search.axes.names)))),
        ]
    return [*names, *USUAL_METRICS] if config.controller else names


def variant_names(draft: Draft) -> list[str]:
    """Return the names that a draft gives its variants, without running any of their code."""
    return [name for name, *_ in _variants(draft, read_options(draft))]


def _variants(draft: Draft, options: StudyOptions) -> Iterator[tuple[str, Any, Any]]:
    """Yield each variant's name, its draft, and what it has to say of its seeds."""
    vary = _lists(draft, "vary", options.vary)
    for (title, changes), values in itertools.product(
        (options.variants or {"": {}}).items(), itertools.product(*vary.values())
    ):
        chosen = dict(zip(vary, values, strict=True))
        name = ", ".join(
            filter(None, [title, *(_label(key, value) for key, value in chosen.items())])
        )
        variant, place = draft.copy(), _place(draft, name)
        variant.merge(_without(changes, CYCLE, SEED_SHARE) | {"reporters": []}, place)
        # A component is swapped before its options are set, whatever the order of the keys.
        for key in sorted(chosen, key=lambda key: key.removesuffix(".name").count(".")):
            variant.merge({key: chosen[key]}, place)
        own = {SEED_SHARE: changes[SEED_SHARE]} if SEED_SHARE in changes else {}
        cycle = _lists(draft, CYCLE, options.cycle | changes.get(CYCLE, {}))
        yield name, variant, own | ({CYCLE: cycle} if cycle else {})


def _place(draft: Draft, variant: str) -> Origin:
    origin = draft.origin("study")
    return Origin(f"{origin.label}, variant '{variant}'", origin.folder)


def _without(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def in_memory(config: Config) -> list[Any]:
    """List the classes and functions of a config that no file holds."""
    references = references_of(config.task)
    return [
        *(plugin for plugin in config.plugins if not isinstance(plugin, Path)),
        *(reference.target for reference in references if reference.home == IN_MEMORY),
    ]


def _lists(draft: Draft, key: str, table: Mapping[str, Any]) -> dict[str, list[Any]]:
    lists = dict(flatten(table))
    for name, values in lists.items():
        is_array = isinstance(values, np.ndarray) and values.ndim
        if not (is_array or isinstance(values, list | tuple | range)) or not len(values):
            raise InputError(
                f"{draft.origin('study').label}: study.{key}.{name}: expected a list of "
                f"values, not {values!r}."
            )
    return {name: list(map(_plain, values[: MOST_RUNS + 1])) for name, values in lists.items()}


def _plain(value: Any) -> Any:
    """Return numpy's numbers as Python's, without the dust of a computed range."""
    if isinstance(value, np.ndarray) and value.ndim:
        return list(map(_plain, value))
    if isinstance(value, np.floating):
        return float(f"{value:.{np.finfo(value).precision}g}")
    return value.item() if isinstance(value, np.generic) else value


def _label(key: str, value: Any) -> str:
    """Name a value briefly: a component by its name, and anything else with its key."""
    if isinstance(value, Component):
        value = {"name": value.name} | {
            name: getattr(value, name) for name in value.model_fields_set
        }
    if isinstance(value, Mapping) and value:
        return " ".join(_label(f"{key}.{inner}", item) for inner, item in flatten(value))
    text = str(getattr(value, "name", getattr(value, "__name__", value)))
    if key.endswith(".name") or key in ("task", "controller", "optimizer"):
        return text
    return f"{key.rpartition('.')[2]}={text.lower() if isinstance(value, bool) else text}"
