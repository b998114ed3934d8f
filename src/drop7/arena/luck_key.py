"""The key under which luck is stored, which also names the network that measured it."""

from drop7.analysis.luck import compute_luck_digest
from drop7.evaluators.base import EvaluatorFactory
from drop7.evaluators.fair import FairEvaluatorFactory
from drop7.evaluators.network.loading import load_network
from drop7.game import STANDARD_RULES, Rules
from drop7.game.modes import HARDCORE

_NETWORK_ID_LENGTH = 8
# Keys stored by drop7 0.1 are bare digests. This one was measured with its default network.
_NETWORK_BY_BARE_KEY = {"36184e9cef7389ca86c9aa5eb65cd26a": "7d234be3"}
_FAIR_EVALUATOR = FairEvaluatorFactory()


def get_luck_evaluator(rules: Rules) -> EvaluatorFactory:
    """Return the shipped network in Hardcore, and the fair evaluator in the other modes."""
    return load_network() if rules.mode == HARDCORE else _FAIR_EVALUATOR


def compute_luck_key(rules: Rules = STANDARD_RULES) -> str:
    if rules.mode != HARDCORE:
        return f"fair:{compute_luck_digest(_FAIR_EVALUATOR)}"
    return f"{load_network().checksum[:_NETWORK_ID_LENGTH]}:{compute_luck_digest()}"


def get_luck_network(luck_key: str | None) -> str | None:
    """Return the checksum prefix of the network that `luck_key` identifies, or "fair"."""
    if luck_key is None:
        return None
    network, separator, _ = luck_key.partition(":")
    if separator:
        return network
    return _NETWORK_BY_BARE_KEY.get(luck_key, f"unknown ({luck_key[:_NETWORK_ID_LENGTH]})")
