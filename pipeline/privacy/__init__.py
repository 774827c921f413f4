"""Secrets are replaced before text is kept or sent anywhere.

The hook imports this package on every turn. So it imports nothing but `re`, compiles a pattern
only when a substring that the pattern needs is present, and takes linear time on any input.
"""

from afterturn.pipeline.privacy.redaction import redact, redact_json
from afterturn.pipeline.privacy.values import REDACTED

__all__ = ["REDACTED", "redact", "redact_json"]
