"""Memory for agents that are built with a framework. Each module needs its own framework to be installed."""
