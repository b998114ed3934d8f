from typing import Annotated, Any
lazy from textwrap import fill

from typer import Argument

from drop7.cli import options
from drop7.cli.output import print_json, print_result
lazy from drop7 import Policy
lazy from drop7.policies.parameters import format_settings, parse_spec
lazy from drop7.policies.registry import catalogue, get_built_in_class


def run_command(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Only this policy.")] = None,
    json: options.Json = False,
) -> None:
    """List the built-in policies and their parameters.

    Set parameters as in fair:depth=3,samples=7. Your own policy is FILE.py, and your own evaluator
    goes in as fair:evaluator=FILE.py or champion:evaluator=FILE.py.
    """

    classes = catalogue() if name is None else [get_built_in_class(parse_spec(name)[0])]
    entries = list(map(_to_entry, classes))
    if json:
        print_json({"policies": entries})
    else:
        print_result("\n\n".join(map(_format_entry, entries)))


def _to_entry(cls: type[Policy]) -> dict[str, Any]:
    parameters = [
        {"name": key, "default": parameter.default, "help": parameter.help}
        for key, parameter in cls.get_parameters().items()
    ]
    return {"name": cls.name, "summary": cls.get_summary(), "parameters": parameters}


def _format_entry(entry: dict[str, Any]) -> str:

    # Parameters with the same help, such as an evaluator's weights, share one entry.
    by_help: dict[str, list[str]] = {}
    for parameter in entry["parameters"]:
        setting = format_settings({parameter["name"]: parameter["default"]})
        by_help.setdefault(parameter["help"], []).append(setting)
    lines = [f"{entry['name']}: {entry['summary']}"]
    for text, settings in by_help.items():
        if len(settings) == 1:
            lines.append(f"  {settings[0]:<22}  {text}")
        else:
            lines.append(f"  for each of these, {text}:")
            lines.append(
                fill(" ".join(settings), 80, initial_indent="    ", subsequent_indent="    ")
            )
    return "\n".join(lines)
