"""afterturn: a memory that production AI agents can trust."""
