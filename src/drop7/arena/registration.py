"""Decide which stored games each policy of a run may reuse."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from drop7.arena.store import Store, escape_surrogates
from drop7.policies import Policy


class RegisteredPolicy(NamedTuple):
    """A policy, its unique name in a run, and the store's id for its games."""

    policy: Policy
    name: str
    policy_id: int


def register_policies(
    policies: Sequence[Policy], store: Store, *, resume: bool
) -> list[RegisteredPolicy]:
    """Assign each of `policies` its id in `store`.

    A policy that is not reusable gets a new id, with no games, or with `resume` its latest id.
    """
    unique_policies = list({id(policy): policy for policy in policies}.values())
    digest_counts = Counter(policy.digest for policy in unique_policies)
    occurrences: Counter[str] = Counter()
    policy_ids = {}
    for policy in unique_policies:
        # Two user objects with one digest may differ in state that the digest does not cover.
        is_ambiguous = policy.is_user_defined and digest_counts[policy.digest] > 1
        if policy.is_reusable and not is_ambiguous:
            policy_id = store.get_policy_id(policy.spec, policy.digest, policy.rules)
        else:
            occurrences[policy.digest] += 1
            key = f"{policy.digest}.{occurrences[policy.digest]}of{digest_counts[policy.digest]}"
            latest_id = store.find_latest_policy_id(key, policy.rules) if resume else None
            policy_id = latest_id or store.create_policy_id(policy.spec, key, policy.rules)
        policy_ids[id(policy)] = policy_id

    ids_by_spec: dict[str, list[int]] = {}
    for policy in unique_policies:
        if policy_ids[id(policy)] not in ids_by_spec.setdefault(policy.spec, []):
            ids_by_spec[policy.spec].append(policy_ids[id(policy)])
    registered_policies = []
    for policy in policies:
        policy_id, same_spec_ids = policy_ids[id(policy)], ids_by_spec[policy.spec]
        suffix = f" #{same_spec_ids.index(policy_id) + 1}" if len(same_spec_ids) > 1 else ""
        name = escape_surrogates(policy.spec) + suffix
        registered_policies.append(RegisteredPolicy(policy, name, policy_id))
    return registered_policies
