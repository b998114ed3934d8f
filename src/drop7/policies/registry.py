"""Create a policy from its spec: a built-in name, or a reference to user code."""

import pkgutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from drop7.errors import Drop7Error, make_unknown_name_error
from drop7.game import STANDARD_RULES, Rules
from drop7.policies.base import Policy
from drop7.policies.identity import is_built_in
from drop7.policies.parameters import is_user_code_spec, parse_spec
from drop7.policies.user_code import VersionedOrigin, share_evaluators


def policy(spec: Any, rules: Rules = STANDARD_RULES, **settings: object) -> Policy:
    """Create the policy that `spec` describes, as `name` or `name:key=value,key=value`.

    A user-defined policy is a function, an object with `decide`, `FILE.py` or `MODULE@NAME`.
    `settings` are more settings of a built-in policy, such as `evaluator=my_function`, or the
    `version` of user code. Searches count the rise bonus, so a policy is bound to its `rules`.

    >>> policy("fair:depth=3, samples=5")
    drop7.policy('fair:depth=3')
    """
    with share_evaluators():
        return _create_policy(spec, rules, settings)


def _create_policy(spec: Any, rules: Rules, settings: dict[str, object]) -> Policy:
    if isinstance(spec, Policy):
        return _recreate_policy(spec, rules, settings)
    if _is_user_code(spec):
        from drop7.policies.own.policy import UserPolicy

        return UserPolicy(rules, **_attach_version("code", settings | {"code": spec}))
    if not isinstance(spec, str):
        raise Drop7Error(f"expected a policy or its name, not {spec!r}")
    name, spec_settings = parse_spec(spec)
    cls, settings = get_built_in_class(name), {**spec_settings, **settings}
    if "evaluator" in settings:
        settings = _attach_version("evaluator", settings)
    return cls(rules, **settings)


def _attach_version(key: str, settings: dict[str, object]) -> dict[str, object]:
    """Move the setting `version` onto the user code in `settings[key]`."""
    settings = dict(settings)
    if (version := settings.pop("version", None)) is not None:
        settings[key] = VersionedOrigin(settings[key], str(version))
    return settings


def _recreate_policy(template: Policy, rules: Rules, settings: dict[str, object]) -> Policy:
    """Return `template` with `rules` and `settings`, reloading its user code and `version`."""
    cls, is_unchanged = type(template), template.rules == rules and not settings
    if is_unchanged and not is_built_in(cls):
        vars(template).pop("digest", None)
        return template
    if is_unchanged and not template.is_mutable:
        return template
    if not all(is_built_in(base) for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        raise Drop7Error(
            f"cannot copy policy {template.spec!r} with rules={rules!r}: {cls.__name__} overrides "
            "__init__; construct it with these rules instead"
        )
    copy = cls(rules, **{**template.settings, **settings})
    if is_built_in(cls):
        return copy
    for key, value in vars(template).items():  # attributes that the user has set
        if not isinstance(getattr(cls, key, None), cached_property):
            vars(copy).setdefault(key, value)
    return copy


def _is_user_code(spec: object) -> bool:
    if not isinstance(spec, str):
        return isinstance(spec, Path) or callable(spec) or hasattr(spec, "decide")
    return is_user_code_spec(spec)


def catalogue() -> list[type[Policy]]:
    """Return the class of every built-in policy."""
    return [get_built_in_class(name) for name in _BUILT_IN_CLASS_PATHS]


def get_built_in_class(name: str) -> type[Policy]:
    if name not in _BUILT_IN_CLASS_PATHS:
        raise make_unknown_name_error("policy", name, _BUILT_IN_CLASS_PATHS)
    cls: type[Policy] = pkgutil.resolve_name(f"drop7.policies.{_BUILT_IN_CLASS_PATHS[name]}")
    return cls


# The module and class of each policy, imported on first use.
_BUILT_IN_CLASS_PATHS = {
    "champion": "champion:Champion",
    "strongest": "champion:Strongest",
    "fair": "fair:Fair",
    "veto": "veto.policy:Veto",
    "cvar": "cvar:Cvar",
    "clone": "clone.policy:Clone",
    "guided": "clone.guided:Guided",
    "centre": "baselines:Centre",
    "leftmost": "baselines:Leftmost",
    "random": "baselines:Random",
    "outside": "external.policy:ExternalPolicy",
}


type PolicyLike = str | Policy | object
"""Anything that `drop7.policy` takes."""


def resolve_policies(policy_likes: Sequence[PolicyLike], rules: Rules | None) -> list[Policy]:
    """Create the policies with `rules`, by default those of the `Policy` objects among them.

    A repeated element of `policy_likes` yields the same object twice.
    """
    if rules is None:
        distinct_rules = {
            policy_like.rules for policy_like in policy_likes if isinstance(policy_like, Policy)
        }
        if len(distinct_rules) > 1:
            raise Drop7Error(
                "the policies were created with different rules: select one set with rules="
            )
        rules = distinct_rules.pop() if distinct_rules else Rules()
    keys = [
        policy_like if isinstance(policy_like, str) else id(policy_like)
        for policy_like in policy_likes
    ]
    unique_policies = dict(zip(keys, policy_likes, strict=True))
    with share_evaluators():
        created_policies = {
            key: policy(policy_like, rules) for key, policy_like in unique_policies.items()
        }
    return [created_policies[key] for key in keys]
