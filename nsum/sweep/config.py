"""From a command line to the cells of a sweep. The one place that uses Hydra.

Hydra composes the config once for each combination of group options and parses every override. The plain
values are then crossed here: composing each cell would take a hundred times longer than computing it.
"""

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from nsum.errors import NsumError, suggestion
from nsum.resources import packaged
from nsum.sweep.study import Cell

MOST_CELLS = 1_000_000

Axes = dict[str, list[Any]]


@dataclass(frozen=True)
class Factorial:
    """Every combination of `axes`, each laid over the flat config `base`."""

    base: Cell
    axes: Axes


@dataclass(frozen=True)
class Experiment:
    """A composed command line."""

    name: str | None
    folders: list[str]
    """Where the user's own config files and modules may be."""
    factorials: list[Factorial]
    swept: list[str]
    """The settings that take more than one value."""
    declared: list[str]
    """The top-level settings that the study has."""


def compose_experiment(arguments: Sequence[str]) -> Experiment:
    """Compose an optional experiment, by name or path, with overrides in Hydra's grammar."""
    words = [argument for argument in arguments if "=" not in argument and not argument.startswith("~")]
    if len(words) > 1:
        raise NsumError(
            f'"{words[1]}" is not a setting: write KEY=VALUE, with no spaces in a list of values.'
        )
    file = _experiment_file(words[0]) if words else None
    folders = list(dict.fromkeys([*([file.parent] if file else []), Path.cwd()]))
    typed = dict(_parse(argument) for argument in arguments if argument not in words)
    with _hydra(file, [packaged("conf"), *folders, Path.cwd() / "conf", packaged("experiments")]) as composer:
        top = composer.compose(composer.first_options(typed))
        declared = composer.declared(top["hydra"]["runtime"]["choices"]["study"])
        params = top["hydra"]["sweeper"]["params"] or {}
        designs = typed.pop("designs", [top["designs"]])[0] or [{}]
        if not (isinstance(designs, list) and all(isinstance(design, dict) for design in [params, *designs])):
            raise NsumError("designs must be a list, and each entry like hydra.sweeper.params: KEY: VALUES.")
        crossed = [_axes(params) | _axes(design) | typed for design in designs]
        factorials = [factorial for axes in crossed for factorial in composer.factorials(axes)]
    keys = dict.fromkeys(key for axes in crossed for key in axes)
    swept = [key for key in keys if any(axes.get(key) != crossed[0].get(key) for axes in crossed)]
    swept = [key.lstrip("+") for key in keys if key in swept or len(crossed[0][key]) > 1]
    own = [str(folder) for folder in folders if folder != packaged("experiments")]
    return Experiment(file.stem if file else None, own, factorials, swept, declared)


def resolved(cell: Cell) -> Cell:
    """A flat config with its `${...}` interpolations filled in."""
    tree = OmegaConf.create()
    with _plain_errors():
        # An option's name shares its key with the group's settings, which win here.
        for key, value in sorted(cell.items()):
            OmegaConf.update(tree, key, value)
        return cell | _flatten(OmegaConf.to_container(tree, resolve=True))


class _Composer:
    """Composes the config for each combination of group options."""

    def __init__(self, search_path: str) -> None:
        self.search_path = search_path
        self.composed: dict[tuple[str, ...], Any] = {}

    def compose(self, overrides: list[str]) -> Any:
        if tuple(overrides) not in self.composed:
            config = compose("nsum_command", [self.search_path, *overrides], return_hydra_config=True)
            self.composed[tuple(overrides)] = OmegaConf.to_container(config)
        return self.composed[tuple(overrides)]

    def declared(self, study: str) -> list[str]:
        return list(map(str, compose("nsum_defaults", [self.search_path, f"study={study}"])))

    def first_options(self, axes: Axes) -> list[str]:
        """Only the choice of study changes which other groups there are."""
        return [f"study={axes['study'][0]}"] if "study" in axes else []

    def factorials(self, axes: Axes) -> list[Factorial]:
        choices = self.compose(self.first_options(axes))["hydra"]["runtime"]["choices"]
        groups = [group for group in choices if not group.startswith("hydra/")]
        found = []
        for options in itertools.product(*(axes.get(group, [choices[group]]) for group in groups)):
            chosen = dict(zip(groups, map(str, options), strict=True))
            config = self.compose(
                [f"{group}={name}" for group, name in chosen.items() if name != choices[group]]
            )
            base = _flatten({key: value for key, value in config.items() if key not in ("hydra", "designs")})
            names = {group: name for group, name in chosen.items() if group not in base}
            plain = {key.lstrip("+"): values for key, values in axes.items() if key in base or key[0] == "+"}
            found.append(Factorial(names | base, {key: plain[key] for key in plain if key not in groups}))
        known = dict.fromkeys(key for factorial in found for key in factorial.base)
        for key in axes:
            if key[0] != "+" and key not in known and key not in groups:
                raise NsumError(f'There is no setting "{key}" here. {suggestion(key, known)}')
        return found


@contextmanager
def _hydra(file: Path | None, folders: list[Path]) -> Iterator[_Composer]:
    defaults = ["nsum", *([file.stem] if file else []), "_self_"]
    ConfigStore.instance().store("nsum_command", {"defaults": defaults})
    ConfigStore.instance().store("nsum_defaults", {"defaults": ["nsum", "_self_"]})
    quoted = [
        QuotedString(f"file://{folder}", Quote.single).with_quotes() for folder in folders if folder.is_dir()
    ]
    # The caller may be a Hydra application of their own.
    hydra = GlobalHydra.instance()
    outer, hydra.hydra = hydra.hydra, None
    try:
        with _plain_errors(), warnings.catch_warnings(), initialize(config_path=None, version_base="1.3"):
            warnings.simplefilter("ignore", UserWarning)
            yield _Composer(f"hydra.searchpath=[{','.join(quoted)}]")
    finally:
        GlobalHydra.instance().hydra = outer


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except NsumError:
        raise
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError, TypeError) as error:
        text = str(error).partition("Config search path")[0].replace("In 'study/scale_up': ", "")
        raise NsumError(
            f"The configuration is not valid: {' '.join(text.split()) or error.__cause__}"
        ) from None


def _experiment_file(word: str) -> Path:
    built_in = {file.stem: file for file in sorted(packaged("experiments").glob("*.yaml"))}
    if word in built_in:
        return built_in[word]
    for file in (Path(word), Path(f"{word}.yaml")):
        if file.is_file():
            if file.suffix != ".yaml" or file.stem == "nsum":
                raise NsumError(f"{file} cannot be an experiment: name it NAME.yaml, with any NAME but nsum.")
            return file.absolute()
    raise NsumError(f'There is no experiment or file "{word}". {suggestion(Path(word).stem, built_in)}')


def _axes(params: dict[str, Any]) -> Axes:
    return dict(
        _parse(f"{key}={value}") if isinstance(value, str) else (key, [_tidy(value)])
        for key, value in params.items()
    )


def _parse(override: str) -> tuple[str, list[Any]]:
    """A key, with any + before it, and its values."""
    key, _, text = override.partition("=")
    if not key.strip("+") or key.startswith(("~", "hydra.", "hydra/")):
        raise NsumError(f'"{override}" is not supported: a setting is KEY=VALUE, and KEY=null clears one.')
    try:
        (parsed,) = OverridesParser.create().parse_overrides([f"key={text}"])
    except HydraException:
        # Paths hold brackets and accents that the grammar lacks. As text, a mistyped number is still refused.
        return key, [text]
    if not parsed.is_sweep_override():
        value = parsed.value()
        return key, [text if key == "out" and isinstance(value, int | float) else _tidy(value)]
    if not (parsed.is_choice_sweep() or parsed.is_range_sweep()):
        raise NsumError(f"{override} is not a list of values: write a,b,c or range(start,stop,step).")
    sweep: Any = parsed.value()
    if parsed.is_range_sweep():
        count = (sweep.stop - sweep.start) / sweep.step if sweep.step else math.nan
        if not 1e-9 < count <= MOST_CELLS:
            raise NsumError(f"{override} must have from 1 to {MOST_CELLS:,} values.")
        # As in Python the stop is left out, even where round-off falls just short of it.
        return key, [_tidy(round(sweep.start + i * sweep.step, 14)) for i in range(math.ceil(count - 1e-9))]
    values = (_tidy(value) for value in parsed.sweep_iterator(_plain))
    return key, list({repr(value): value for value in values}.values())


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.text if isinstance(value, QuotedString) else value


def _tidy(value: Any) -> Any:
    """One spelling for a number, since it becomes a key and a seed: 50.0 is 50, 0.06000…05 is 0.06."""
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    value = float(f"{value:.12g}")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _flatten(tree: Any, prefix: str = "") -> Cell:
    flat: Cell = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = _tidy(value)
    return flat
