"""Memory for agents that are built with the OpenAI Agents SDK."""

from afterturn.pipeline.integrations.openai_agents import AfterturnMemory

__all__ = ["AfterturnMemory"]
