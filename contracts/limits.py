"""The stated limits. The hook imports this module, so it imports nothing."""

EVENT_BYTES = 16 * 1024 * 1024
EVENT_MESSAGES = 10_000
"""One event is held in memory whole, so its bytes and its messages are both limited."""
EVENT_BLOCKS = 100_000
"""Content blocks and tool calls in one event: ten for each message at its limit, and under a second to read."""
EXPORT_RECORD_BYTES = 4 * EVENT_BYTES
"""One conversation in another product's export. Most of it is other branches and metadata, which are not kept."""
HOOK_INPUT_BYTES = 16 * EVENT_BYTES
"""What a hook reads of one event or payload. It has room for tool output that is not yet clipped."""
JSON_DEPTH = 64
"""Levels of nesting, in JSON and YAML: far below Python's recursion limit."""
JSON_VALUES = 2_000_000
"""In one request or record. 16 MiB of real data holds about half as many; each costs some 70 bytes once parsed."""
YAML_BYTES = 256 * 1024
YAML_VALUES = 20_000
"""Keys and values in one YAML text: a schema of some 2,000 described properties, and about a second to parse."""
CLOCK_SKEW_SECONDS = 300
"""How far ahead a sender's clock may be and still be believed. Kerberos allows as much."""
QUERY_BYTES = 8 * 1024
STORE_NAME_CHARACTERS = 100
NAME_CHARACTERS = 1_000
"""For an id, a session, a user, an agent or a speaker."""
TAGS = 32
METADATA_KEYS = 32
"""On one event, one call or one filter. A value may be as long as a name."""
TAG_CHARACTERS = 200
"""For a tag or a key of metadata."""
TOOL_OUTPUT_CHARACTERS = 16_000
"""Longer tool output keeps its head and tail."""
MEMORY_CHARACTERS = 8_000
SKILL_FILES = 200
SKILL_BYTES = 2_000_000

RECALL_SECONDS = 0.8
"""A hook's default deadline for recall. The user's turn waits for it."""
