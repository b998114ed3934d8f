"""The digest under which a policy's games are stored."""

from collections.abc import Mapping
from typing import Any

from drop7.jit import compute_source_digest
from drop7.jit.source_digest import compute_digest
from drop7.plugins.declarations import describe_object, get_version
from drop7.policies.user_code import UserFunction

# Prefixes of the modules that validate, load, print or store, and so cannot change a move.
_DIGEST_EXCLUDED_MODULES = (
    "drop7.atomic_file",
    "drop7.defaults",
    "drop7.errors",
    "drop7.formats.filesystem",
    "drop7.game.game",
    "drop7.game.notation",
    "drop7.game.position",
    "drop7.game.result",
    "drop7.game.rules",
    "drop7.game.seeds",
    "drop7.jit.cache",
    "drop7.jit.source_digest",
    "drop7.plugins",
    "drop7.policies.identity",
    "drop7.policies.parameters",
    "drop7.policies.registry",
    "drop7.policies.user_code",
)


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("drop7.")


def get_built_in_base(cls: type) -> Any:
    return next(filter(is_built_in, cls.__mro__))


def compute_policy_digest(policy: object, name: str, identity: Mapping[str, Any]) -> str:
    """Hash drop7's code for `policy` and its `identity`. User code enters by name and version."""
    cls = type(policy)
    source_digest = compute_source_digest(
        get_built_in_base(cls).__module__, _DIGEST_EXCLUDED_MODULES
    )
    settings = {
        key: value.key if isinstance(value, UserFunction) else value
        for key, value in identity.items()
    }
    subclass = None if is_built_in(cls) else (describe_object(policy), get_version(policy))
    return compute_digest(name, source_digest, sorted(settings.items()), subclass)
