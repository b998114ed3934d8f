"""Threads, executors and cancellation."""
