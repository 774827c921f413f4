"""Memory for agents that are built with Pydantic AI."""

from afterturn.pipeline.integrations.pydantic_ai import AfterturnCapability

__all__ = ["AfterturnCapability"]
