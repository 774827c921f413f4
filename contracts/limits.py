"""The stated limits. The hook imports this module, so it imports nothing."""

EVENT_BYTES = 16 * 1024 * 1024
EVENT_MESSAGES = 10_000
JSON_DEPTH = 64
QUERY_BYTES = 8 * 1024
STORE_NAME_CHARACTERS = 100
NAME_CHARACTERS = 1_000
"""For an id, a session, a user, an agent or a speaker."""
TOOL_OUTPUT_CHARACTERS = 16_000
"""Longer tool output keeps its head and tail."""
MEMORY_CHARACTERS = 8_000
SKILL_FILES = 200
SKILL_BYTES = 2_000_000
