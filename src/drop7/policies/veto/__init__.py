"""The rollout veto."""
