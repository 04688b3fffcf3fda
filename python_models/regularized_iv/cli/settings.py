"""The flags and the settings file of `riv fit`, as the package's dbt vars.

The package checks the settings. This module checks only the shapes that it has to look into.
"""

import argparse
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from regularized_iv.cli.inputs import INPUTS, flag
from regularized_iv.errors import InputError

Vars = dict[str, Any]

INPUT_SCHEMA = "inputs"
_ROLES = ("outcome", "drivers", "candidates", "covariates", "compare_to")
_ANALYSIS_FLAGS = ("name", *_ROLES, "except", "by", "where")
_SETTING_FLAGS = (
    "missing_units",
    "data_complete_through",
    "window_days",
    "control_arms",
    "confidence_level",
)


def input_files(arguments: argparse.Namespace) -> dict[str, Path]:
    given = {name: getattr(arguments, name) for name in INPUTS}
    if given["noise_correlations"] == "independent":
        del given["noise_correlations"]
    files = {name: Path(text) for name, text in given.items() if text is not None}
    if not files.keys() & {"assignments", "summaries", "effect_estimates"}:
        raise InputError(
            "Give --assignments (with --outcomes or --events), --summaries or --effect-estimates."
        )
    for name, path in files.items():
        if not path.is_file():
            raise InputError(f"{flag(name)}: there is no file {path}.")
    return files


def dbt_vars(arguments: argparse.Namespace, files: dict[str, Path]) -> Vars:
    settings = _read_settings(arguments.settings) if arguments.settings else {}
    for name in _SETTING_FLAGS:
        if getattr(arguments, name) is not None:
            settings[f"riv_{name}"] = getattr(arguments, name)
    if arguments.noise_correlations == "independent":
        settings["riv_noise_correlations"] = "independent"
    settings |= {f"riv_{name}": f"{INPUT_SCHEMA}.{name}" for name in files}
    settings["riv_analyses"] = _analyses(arguments, settings.get("riv_analyses"))
    _add_columns(settings, arguments.column, files)
    _add_metrics(settings, arguments.metric)
    _check_text(settings)
    return settings


def with_flags(message: str) -> str:
    """A message of the package, with the flag in place of each var that has one."""
    names = "|".join([*INPUTS, *_SETTING_FLAGS])
    return re.sub(rf"\briv_({names})\b(:(?= (zero|exclude)))?", lambda var: flag(var[1]), message)


def metric_names(settings: Vars) -> list[str]:
    """Every name that may stand for a column of the outcomes or of a fact table."""
    found = [analysis.get(role) for analysis in settings["riv_analyses"] for role in _ROLES]
    for name, definition in settings.get("riv_metrics", {}).items():
        found += [definition.get("ratio"), definition.get("column", name)]
    return [name for names in found for name in _as_names(names)]


def not_candidates(settings: Vars) -> set[str] | None:
    """The names that every analysis with `candidates: all` excepts; None if there is none."""
    wide = [each for each in settings["riv_analyses"] if each.get("candidates") == "all"]
    excepted = [set(_as_names(each.get("except"))) for each in wide]
    return set.intersection(*excepted) if wide else None


def attribute_names(settings: Vars) -> list[str]:
    return [name for each in settings["riv_analyses"] for name in _as_names(each.get("by"))]


def _as_names(names: Any) -> list[str]:
    return [] if names is None else list(map(str, names if isinstance(names, list) else [names]))


def tag_names(settings: Vars) -> list[str]:
    """Every word of the `where` conditions, as each may name a tag of the experiments."""
    conditions = " ".join(str(each.get("where") or "") for each in settings["riv_analyses"])
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]+)"|(\w+)', conditions)]


def _parse_yaml(text: str | bytes, source: str) -> Vars:
    try:
        return _mapping(yaml.safe_load(text), source)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: {' '.join(str(error).split())}") from error


def _mapping(value: Any, source: str) -> Vars:
    if not isinstance(value, dict):
        raise InputError(f"{source} must hold `key: value` pairs, but holds {value!r:.60}.")
    return value


def _read_settings(path: Path) -> Vars:
    settings = _parse_yaml(path.read_bytes(), str(path))
    settings = _mapping(settings.get("vars", settings), f"`vars` in {path}")
    for key, value in settings.items():
        name = str(key).removeprefix("riv_")
        if name == key:
            raise InputError(f"{path}: {key!r} is not a setting. Their names start with riv_.")
        if name in INPUTS and value != "independent":
            raise InputError(f"{path}: remove {key}, and pass the file with {flag(name)}.")
    return {key: value for key, value in settings.items() if value is not None}


def _analyses(arguments: argparse.Namespace, from_file: Any) -> list[Vars]:
    flags = {name: getattr(arguments, name) for name in _ANALYSIS_FLAGS}
    given = {name: value for name, value in flags.items() if value}
    if given.get("candidates") == ["all"]:
        given["candidates"] = "all"
    if "outcome" in given and given.keys() & {"drivers", "candidates"}:
        return [{"name": given["outcome"], **given}]
    if given or not from_file:
        raise InputError(
            "Give both --outcome and --drivers (or --candidates), or put the whole analysis under "
            "riv_analyses in a --settings file."
        )
    listed = from_file if isinstance(from_file, list) else [from_file]
    return [_mapping(analysis, "Each entry of riv_analyses") for analysis in listed]


def _split(assignment: str, option: str, example: str) -> tuple[str, str]:
    key, _, value = (part.strip() for part in assignment.partition("="))
    if not key or not value:
        raise InputError(f"{option} {assignment!r} should look like {example}.")
    return key, value


def _add_columns(settings: Vars, assignments: list[str], files: dict[str, Path]) -> None:
    columns = _mapping(settings.setdefault("riv_columns", {}), "riv_columns")
    known = {name: [*INPUTS[name].required, *INPUTS[name].optional] for name in files}
    for name, mapping in columns.items():
        _mapping(mapping, f"riv_columns.{name}")
    for assignment in assignments:
        key, yours = _split(assignment, "--column", "assignments.unit_id=user_id")
        only, _, column = key.replace("-", "_").rpartition(".")
        names = [name for name in files if only in ("", name) and column in known[name]]
        if not names:
            valid = "; ".join(f"{name}: {', '.join(known[name])}" for name in files)
            raise InputError(f"--column {key!r} is not a column of the inputs given ({valid}).")
        for name in names:
            columns.setdefault(name, {})[column] = yours


def _add_metrics(settings: Vars, assignments: list[str]) -> None:
    metrics = _mapping(settings.setdefault("riv_metrics", {}), "riv_metrics")
    for assignment in assignments:
        name, text = _split(assignment, "--metric", "'click_rate={ratio: [clicks, views]}'")
        metrics[name] = _parse_yaml(text, f"--metric {name}")
    for name, definition in metrics.items():
        metrics[name] = _mapping(definition or {}, f"riv_metrics.{name}")


def _check_text(settings: Vars) -> None:
    """dbt renders a var that is a bare string, and the package takes this date as SQL."""
    if "riv_data_complete_through" in settings:
        moment = settings["riv_data_complete_through"] = str(settings["riv_data_complete_through"])
        if not _is_iso(moment):
            raise InputError(
                f"--data-complete-through is {moment!r}. "
                "Write it as 2026-06-30 or 2026-06-30T12:00:00."
            )
    for key, value in settings.items():
        if isinstance(value, str) and "{" in value:
            raise InputError(f"{key} is {value!r}. Write the value itself: riv fit runs no Jinja.")


def _is_iso(moment: str) -> bool:
    try:
        return moment.startswith(datetime.fromisoformat(moment).date().isoformat())
    except ValueError:
        return False
