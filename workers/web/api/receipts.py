"""Receipt ids. A delivery does not record its sender, so a bound token's receipt is signed with the user's name."""

import hmac
import re

from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.tokens import Grant, admin_token
from afterturn.pipeline.operations.deliveries import no_receipt

_RECEIPT = re.compile(r"([0-9]{20}-[0-9a-z]{1,32}\.(?:live|backfill)\.([a-z0-9._-]{1,100}))(?:~[0-9a-f]+)?")
_SIGNATURE_DIGITS = 32
"""128 bits, in hexadecimal: too many to guess."""


def receipt_id(settings: Settings, delivery: str, grant: Grant) -> str:
    if grant.user is None:
        return delivery
    claim = f"receipt {delivery} {grant.user}".encode()
    signature = hmac.new(admin_token(settings).encode(), claim, "sha256").hexdigest()
    return f"{delivery}~{signature[:_SIGNATURE_DIGITS]}"


def read_receipt(settings: Settings, sent: str, grant: Grant) -> tuple[str, str]:
    """Returns the receipt's delivery and store. For a bound token, another user's receipt is not found."""
    if not (found := _RECEIPT.fullmatch(sent)):
        raise no_receipt()
    if grant.user is not None and not hmac.compare_digest(sent, receipt_id(settings, found[1], grant)):
        raise no_receipt()
    return found[1], found[2]
