"""All that the YAML library raises for text that it cannot read."""

from ruamel.yaml.error import YAMLError

NOT_YAML = (YAMLError, RecursionError, TypeError, ValueError, OverflowError, AssertionError)
"""The built-in ones come from deep nesting, a table as a key, an escape past Unicode and an unknown version."""
