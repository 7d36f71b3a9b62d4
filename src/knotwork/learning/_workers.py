"""When learning shares its work among threads."""

WORTH_THREADS = 0.05
"""Seconds. Threads take a good part of this to start and to be collected."""
