"""Memory for agents that are built with LangChain and LangGraph."""

from afterturn.pipeline.integrations.langgraph import AfterturnMiddleware

__all__ = ["AfterturnMiddleware"]
