"""Policies: each maps a position to a decision."""

from drop7.policies.base import Decision, Policy
from drop7.policies.registry import catalogue, policy

__all__ = ["Decision", "Policy", "catalogue", "policy"]
