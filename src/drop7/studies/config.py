"""Load an experiment from TOML. Validation precedes any game, and each error names its key."""

import itertools
import math
import os
import shlex
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from os.path import isfile
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from drop7 import defaults
from drop7.errors import Drop7Error, make_unknown_name_error, truncate_repr
from drop7.formats.filesystem import expand_user_path
from drop7.game import Rules
from drop7.game.modes import HARDCORE
from drop7.game.rules import ROW_OPENING
from drop7.policies import policy
from drop7.policies.external.policy import split_command
from drop7.policies.file_references import map_spec_files
from drop7.policies.parameters import format_settings, format_spec, parse_spec
from drop7.studies.cloning import ClonePlan
from drop7.studies.experiment import Experiment, check_gate
from drop7.studies.gates import Gate
from drop7.studies.stage import Stage
from drop7.training.clone.labels import make_label_seeds
from drop7.training.clone.trainer import Recipe

MAX_ARMS = 1_000
MAX_FILE_LENGTH = 1_000_000


class _TableModel(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _RulesModel(_TableModel):
    rise_bonus: int | None = None
    cap: int = defaults.MAX_MOVES
    mode: str = HARDCORE
    gray_share: float | None = None
    min_level_length: int | None = None
    opening: str = ROW_OPENING
    paid_last_rise: bool = False


class _StageModel(_TableModel):
    name: str
    seed: int
    games: int
    gate: list[str]
    keep: int | None = None


class _CloneModel(_TableModel):
    out: str
    teacher: str
    seed: int
    games: int
    test_seed: int
    test_games: int = Field(ge=2)
    width: int = Recipe().width
    epochs: int = Recipe().epochs
    rules: dict[str, Any] | None = None


class _ExperimentModel(_TableModel):
    version: Literal[1] = 1
    question: str = ""
    baseline: str
    minutes: float | None = Field(None, gt=0)
    luck: bool = True
    rules: dict[str, Any] = {}
    arms: dict[str, str] = {}
    sweep: dict[str, Any] | None = None
    clone: dict[str, Any] | None = None
    stages: list[dict[str, Any]] = Field(min_length=1)


def load_experiment(path: str | os.PathLike[str]) -> Experiment:
    """Load and validate the file at `path`. Paths in it are relative to its directory."""
    path = expand_user_path(path)
    with _prefix_errors(str(path)):
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_FILE_LENGTH + 1)
            document = tomllib.loads(text) if len(text) <= MAX_FILE_LENGTH else None
        except OSError as error:
            raise Drop7Error(f"cannot read it: {error.strerror}") from None
        except UnicodeDecodeError:
            raise Drop7Error("it is not UTF-8 text: save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise Drop7Error(f"it is not TOML: {_describe_syntax_error(error)}") from None
        except (ValueError, RecursionError) as error:  # a huge integer, or deep nesting
            raise Drop7Error(f"it is not TOML: {error}") from None
        if document is None:
            raise Drop7Error(f"it is over the limit of {MAX_FILE_LENGTH:,} characters")
        return _build_experiment(_validate_table(_ExperimentModel, document, ""), path)


def _describe_syntax_error(error: tomllib.TOMLDecodeError) -> str:
    """Name the cause of `error` if it is typical of text pasted from a web page or a document."""
    line = error.doc.split("\n")[error.lineno - 1]
    if line.lstrip().startswith(("```", "~~~")):
        return f"line {error.lineno} is a Markdown code fence: delete the fence lines"
    character = error.doc[error.pos : error.pos + 1]
    if character.isascii():
        return f"{error}, in {truncate_repr(line)}"
    name = unicodedata.name(character, "control character")
    return (
        f"line {error.lineno}, column {error.colno} has the non-ASCII character "
        f"U+{ord(character):04X} ({name}), in {truncate_repr(line)}: retype it"
    )


def _build_experiment(config: _ExperimentModel, path: Path) -> Experiment:
    rules = _parse_rules(config.rules, "rules")
    clone = None if config.clone is None else _parse_clone_plan(config.clone, rules, path.parent)
    declared_arms = [(f"arms.{name}", name, spec) for name, spec in config.arms.items()]
    declared_arms += (
        [("sweep", *arm) for arm in _expand_sweep(config.sweep)] if config.sweep is not None else []
    )
    if config.baseline not in (name for _, name, _ in declared_arms):
        declared_arms.append(("baseline", config.baseline, config.baseline))
    if len(declared_arms) < 2:
        raise Drop7Error("arms: there is no candidate; give [arms] or a [sweep]")

    arms, policies = {}, {}
    for key, name, spec in sorted(declared_arms, key=lambda arm: arm[1] == config.baseline):
        with _prefix_errors(key):
            if name in arms:
                raise Drop7Error(f"two arms are named {name!r}")
            arms[name] = _resolve_spec_paths(spec, path.parent)
            policies[name] = policy(
                clone.substitute_default_weights(arms[name]) if clone else arms[name], rules
            )

    stages = []
    for stage_number, table in enumerate(config.stages, 1):
        stage = _validate_table(_StageModel, table, f"stages[{stage_number}].")
        with _prefix_errors(f"stages[{stage_number}].gate"):
            gate = Gate(*stage.gate)
            check_gate(gate, list(policies.values()))
        with _prefix_errors(f"stages[{stage_number}]"):
            stages.append(Stage(stage.name, stage.seed, stage.games, gate, stage.keep))
    with _prefix_errors("stages"):
        metadata: dict[str, Any] = {"name": path.stem, "question": config.question, "clone": clone}
        return Experiment(arms, stages, rules, luck=config.luck, minutes=config.minutes, **metadata)


def _parse_rules(table: dict[str, Any], key: str) -> Rules:
    rules = _validate_table(_RulesModel, table, f"{key}.")
    with _prefix_errors(f"{key}.cap"):
        Rules(cap=rules.cap)
    with _prefix_errors(f"{key}.rise_bonus"):
        Rules(rules.rise_bonus)
    with _prefix_errors(key):
        return Rules(**rules.model_dump())


def _expand_sweep(table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield an arm name and a policy spec for each combination of the values in `table`."""
    value_lists = _normalize_keys(table, "sweep.")
    base = value_lists.pop("policy", None)
    if not isinstance(base, str) or not value_lists:
        raise Drop7Error("sweep: give a policy, and a list of values for at least one parameter")
    for key, values in value_lists.items():
        if not isinstance(values, list) or not values:
            raise Drop7Error(
                f"sweep.{key}: should be a list of values, not {truncate_repr(values)}"
            )
    if math.prod(map(len, value_lists.values())) > MAX_ARMS:
        raise Drop7Error(f"sweep: it has over {MAX_ARMS:,} combinations")
    for values in itertools.product(*value_lists.values()):
        settings = format_settings(dict(zip(value_lists, values, strict=True)))
        yield settings, f"{base}{',' if ':' in base else ':'}{settings}"


def _parse_clone_plan(table: dict[str, Any], rules: Rules, directory: Path) -> ClonePlan:
    clone = _validate_table(_CloneModel, table, "clone.")
    rules = rules if clone.rules is None else _parse_rules(clone.rules, "clone.rules")
    rules.check_mode("the clone", {HARDCORE})
    with _prefix_errors("clone.teacher"):
        teacher = policy(_resolve_spec_paths(clone.teacher, directory), rules)
    with _prefix_errors("clone"):
        seeds = (
            make_label_seeds(clone.seed, clone.games),
            make_label_seeds(clone.test_seed, clone.test_games),
        )
        output_path = Path(os.path.relpath(directory / expand_user_path(clone.out)))
        return ClonePlan(output_path, teacher, *seeds, Recipe(clone.width, clone.epochs))


def _resolve_spec_paths(spec: str, directory: Path) -> str:
    def resolve_path(name: str) -> str:
        return (
            name
            if name == defaults.DEFAULT_WEIGHTS
            else os.path.relpath(directory / expand_user_path(name))
        )

    if spec.partition(":")[0].strip().lower() != "outside":
        return map_spec_files(spec, resolve_path)
    name, settings = parse_spec(spec)
    arguments = split_command(settings.get("command", ""))
    for i, argument in enumerate(arguments):
        if (i > 0 or "/" in argument) and isfile(directory / argument):  # noqa: PTH113 - never raises
            arguments[i] = str((directory / argument).absolute())
    return format_spec(name, settings | {"command": shlex.join(arguments)}) if arguments else spec


def _normalize_keys(table: dict[str, Any], prefix: str) -> dict[str, Any]:
    normalized_table = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(normalized_table) < len(table):
        raise Drop7Error(f"{prefix}*: a key is given twice, in different spellings")
    return normalized_table


def _validate_table[M: BaseModel](model: type[M], table: dict[str, Any], prefix: str) -> M:
    normalized_table = _normalize_keys(table, prefix)
    if unknown_keys := [key for key in normalized_table if key not in model.model_fields]:
        raise make_unknown_name_error(
            "key", prefix + unknown_keys[0], [prefix + name for name in model.model_fields]
        )
    try:
        return model.model_validate(normalized_table)
    except ValidationError as errors:
        error = errors.errors()[0]
    key = (
        prefix
        + "".join(
            f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]
        )[1:]
    )
    if error["type"] == "missing":
        raise Drop7Error(f"{key}: it is missing")
    raise Drop7Error(
        f"{key}: {error['msg'].removeprefix('Input ')}, not {truncate_repr(error['input'])}"
    )


@contextmanager
def _prefix_errors(key: str) -> Iterator[None]:
    try:
        yield
    except Drop7Error as error:
        raise Drop7Error(f"{key}: {error}") from None
