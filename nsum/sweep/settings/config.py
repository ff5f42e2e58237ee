"""From a command line to the cells of a sweep. With `overrides`, the only use of Hydra.

Hydra composes the config once for each combination of group options and parses every override. The plain
values are then crossed here: composing each cell would take a hundred times longer than computing it.
"""

import itertools
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from nsum.errors import NsumError, suggestion
from nsum.resources import packaged
from nsum.sweep.settings.overrides import (
    Axes,
    Override,
    hydra_setting_error,
    parse_override,
    parse_params,
    spread,
    tidy,
)
from nsum.sweep.settings.yaml_files import check_hydra_settings, check_numbers
from nsum.sweep.study import Cell

log = logging.getLogger(__name__)

_COMMAND = "nsum_command"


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
    declared: dict[str, bool]
    """The top-level settings that the study has, and whether each holds others."""
    typed: list[str]
    """The settings given on the command line."""


def compose_experiment(arguments: Sequence[str]) -> Experiment:
    """Compose an optional experiment, by name or path, with overrides in Hydra's grammar."""
    words = [argument for argument in arguments if "=" not in argument and not argument.startswith("~")]
    if len(words) > 1:
        raise NsumError(
            f'"{words[1]}" is not a setting: write KEY=VALUE, with no spaces in a list of values.'
        )
    file = _experiment_file(words[0]) if words else None
    folders = list(dict.fromkeys([*([file.parent] if file else []), Path.cwd()]))
    typed = [parse_override(argument) for argument in arguments if argument not in words]
    with _hydra(file, [packaged("conf"), *folders, Path.cwd() / "conf", packaged("experiments")]) as composer:
        top = composer.first(typed)
        defaults = _flatten(top)
        crossed, factorials = [], []
        for layers in _designs(top, typed):
            overrides = list(spread(layers, defaults, composer.options))
            # As in Hydra, the last override of a key wins.
            crossed.append({override.key: override.values for override in overrides})
            factorials += composer.factorials(crossed[-1], {one.key for one in overrides if one.adds})
        declared = composer.declared()
    keys = dict.fromkeys(key for axes in crossed for key in axes)
    swept = [key for key in keys if any(axes.get(key) != crossed[0].get(key) for axes in crossed)]
    swept = [key for key in keys if key in swept or len(crossed[0][key]) > 1]
    own = [str(folder) for folder in folders if folder != packaged("experiments")]
    name = file.stem if file else None
    return Experiment(name, own, factorials, swept, declared, [override.key for override in typed])


def _designs(top: Any, typed: list[Override]) -> Iterator[list[Override]]:
    """For each entry of `designs`, the overrides that apply, from the weakest to the strongest."""
    params = top["hydra"]["sweeper"]["params"] or {}
    *_, given = [[top["designs"]], *(override.values for override in typed if override.key == "designs")]
    designs = (given[0] or [{}]) if len(given) == 1 else None
    if not (isinstance(designs, list) and all(isinstance(design, dict) for design in [params, *designs])):
        raise NsumError("designs must be one list, and each entry like hydra.sweeper.params: KEY: VALUES.")
    for design in designs:
        yield [*parse_params(params), *parse_params(design), *(one for one in typed if one.key != "designs")]


def resolved(cell: Cell) -> Cell:
    """A flat config with its `${...}` interpolations filled in."""
    tree = OmegaConf.create()
    with _plain_errors():
        # An option's name shares its key with the group's settings, which win here.
        for key, value in sorted(cell.items()):
            # In set-up lines, ${...} is the shell's.
            if key != "cluster.setup":
                OmegaConf.update(tree, key, value)
        return cell | _flatten(OmegaConf.to_container(tree, resolve=True))


class _Composer:
    """Composes the config for each combination of group options."""

    def __init__(self, file: Path | None, folders: list[Path]) -> None:
        self.file = file
        self.folders = [folder for folder in folders if folder.is_dir()]
        self.composed: list[Any] = []
        self.checked: set[str] = set()
        # Hydra crashes if its own settings are replaced, as they are by "hydra:" with nothing under it.
        if file and isinstance(settings := _load(file), dict) and settings.get("hydra", {}) is None:
            raise NsumError(f'{file} has nothing under "hydra:". Indent what belongs there, or remove it.')

    def compose(self, options: dict[str, str]) -> Any:
        """Composing takes as long as a small run, so a config that has these options already is reused."""
        for config in self.composed:
            if options.items() <= _choices(config).items():
                return config
        path = ",".join(QuotedString(f"file://{one}", Quote.single).with_quotes() for one in self.folders)
        overrides = [f"hydra.searchpath=[{path}]", *(f"{group}={name}" for group, name in options.items())]
        config = OmegaConf.to_container(compose(_COMMAND, overrides, return_hydra_config=True))
        self._check_files(config)
        self.composed.append(config)
        return config

    def first(self, typed: list[Override]) -> Any:
        """The config with the first of the options that were typed for each of our groups."""
        ours = [one for one in typed if any((packaged("conf") / one.key).glob("*.yaml"))]
        chosen = spread(ours, {}, self.options)
        return self.compose({key: str(values[0]) for key, values, _ in chosen if "." not in key})

    def options(self, group: str) -> list[str]:
        """The options of a config group, and none for any other key."""
        return sorted({file.stem for folder in self.folders for file in (folder / group).glob("*.yaml")})

    def declared(self) -> dict[str, bool]:
        """The top-level keys of the defaults, before any experiment adds to them, and which hold others."""
        choices = _choices(self.composed[0])
        declared = dict.fromkeys(choices, True)
        for file in filter(None, map(self._find, ["nsum", f"study/{choices['study']}"])):
            declared |= {str(key): isinstance(value, dict) for key, value in _load(file).items()}
        return {key: holds for key, holds in declared.items() if key not in ("defaults", "designs", "hydra")}

    def _find(self, name: str) -> Path | None:
        """The file that Hydra reads for a config's name."""
        files = (folder / f"{name.removesuffix('.yaml')}.yaml" for folder in self.folders)
        return next((file for file in files if file.is_file()), None)

    def _check_files(self, config: Any) -> None:
        for group, name in config["hydra"]["runtime"]["choices"].items():
            if group.startswith("hydra/") and name not in ("default", "basic", None):
                raise hydra_setting_error(group)
        options = [f"{group}/{name}" for group, name in _choices(config).items()]
        for name in ["nsum", *([self.file.stem] if self.file else []), *options]:
            self._check_file(name)

    def _check_file(self, name: str) -> None:
        """Check a config and those that it includes. Hydra's own list of them costs half a composition."""
        if name in self.checked or not (file := self._find(name)):
            return
        self.checked.add(name)
        settings = _load(file)
        check_numbers(file)
        check_hydra_settings(file, _flatten(settings, "hydra." if name.startswith("hydra/") else ""))
        for entry in settings.get("defaults", ()):
            if isinstance(entry, str):
                included = PurePosixPath("/", name).parent / entry.partition("@")[0]
                self._check_file(str(included).lstrip("/"))

    def _check_options(self, chosen: dict[str, str], config: Any) -> None:
        for group, name in chosen.items():
            if group != "study" and not isinstance(config.get(group), dict):
                raise NsumError(
                    f'"{group}: {config.get(group)}" in a file does not choose that option. '
                    "Put it under hydra.sweeper.params, or on the command line."
                )
            files = [file for folder in self.folders if (file := folder / group / f"{name}.yaml").exists()]
            for file in files[1:] if files and files[0].is_relative_to(packaged("conf")) else ():
                if file.read_bytes() != files[0].read_bytes():
                    log.warning("%s is not used: it has the name of a built-in option.", file)

    def factorials(self, axes: Axes, added: set[str]) -> list[Factorial]:
        """One for each combination of group options. Only keys in `added` may be new to all of them."""
        choices = _choices(self.composed[0])
        groups, found = list(choices), []
        for options in itertools.product(*(axes.get(group, [choices[group]]) for group in groups)):
            chosen = dict(zip(groups, map(str, options), strict=True))
            config = self.compose(chosen)
            self._check_options(chosen, config)
            base = _flatten({key: value for key, value in config.items() if key not in ("hydra", "designs")})
            names = {group: name for group, name in chosen.items() if group not in base}
            plain = {key: values for key, values in axes.items() if key in base or key in added}
            found.append(Factorial(names | base, {key: plain[key] for key in plain if key not in groups}))
        known = dict.fromkeys(key for factorial in found for key in factorial.base)
        for key in axes:
            if key not in added and key not in known and key not in groups:
                raise NsumError(f'There is no setting "{key}" here. {suggestion(key, known)}')
        return found


def _choices(config: Any) -> dict[str, str]:
    choices = config["hydra"]["runtime"]["choices"]
    return {group: name for group, name in choices.items() if not group.startswith("hydra/")}


def _load(file: Path) -> Any:
    return yaml.safe_load(file.read_bytes()) or {}


@contextmanager
def _hydra(file: Path | None, folders: list[Path]) -> Iterator[_Composer]:
    defaults = ["nsum", *([file.stem] if file else []), "_self_"]
    ConfigStore.instance().store(_COMMAND, {"defaults": defaults})
    # The caller may be a Hydra application of their own.
    hydra = GlobalHydra.instance()
    outer, hydra.hydra = hydra.hydra, None
    try:
        # Plain `initialize` would spend a tenth of a second finding out which file called it.
        ours = initialize_config_dir(str(packaged("conf")), version_base="1.3")
        with _plain_errors(), warnings.catch_warnings(), ours:
            warnings.simplefilter("ignore", UserWarning)
            yield _Composer(file, folders)
    finally:
        GlobalHydra.instance().hydra = outer


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except NsumError:
        raise
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, TypeError) as error:
        text = re.split("Config search path|To append to your", str(error))[0]
        text = text.replace("In 'study/scale_up': ", "")
        raise NsumError(
            f"The configuration is not valid: {' '.join(text.split()) or error.__cause__}"
        ) from None


def _experiment_file(word: str) -> Path:
    built_in = {file.stem: file for file in sorted(packaged("experiments").glob("*.yaml"))}
    if word in built_in:
        if Path(f"{word}.yaml").is_file():
            log.warning("Running the built-in %s. For your own file, write %s.yaml.", word, word)
        return built_in[word]
    for file in (Path(word), Path(f"{word}.yaml")):
        if file.is_file():
            if file.suffix != ".yaml" or file.stem == "nsum":
                raise NsumError(f"{file} cannot be an experiment: name it NAME.yaml, with any NAME but nsum.")
            return file.absolute()
    raise NsumError(f'There is no experiment or file "{word}". {suggestion(Path(word).stem, built_in)}')


def _flatten(tree: Any, prefix: str = "") -> Cell:
    flat: Cell = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = tidy(value)
    return flat
