"""Memory for agents that are built with a framework. Programs import it as `afterturn.integrations`.

`memory.py` recalls, publishes and runs the tools for all of them. Each framework's module only connects that to the
framework's extension point, and is the only module that imports the framework.
"""
