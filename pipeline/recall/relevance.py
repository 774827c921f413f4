"""Whether a store holds anything on a question at all. A name or a usual word in common is not enough."""

from afterturn.pipeline.reasoning.language.common_words import Grade
from afterturn.pipeline.recall.channels import Channels, Hit

_NEAR = 0.42
_NEAR_WITH_NAME = 0.66
"""A name in common brings two texts near, whatever they say."""


def bears_on(channels: Channels, hit: Hit) -> bool:
    if channels.question.surveys and hit.channels.get("date"):
        return True
    graded = channels.postings.graded
    subject = graded[Grade.EVERYDAY] | graded[Grade.TELLING]
    if not subject:
        # Nothing but names, days and light words: "What does Ada like?"
        light = graded[Grade.LIGHT]
        return bool(hit.terms & (light or graded[Grade.NAME]) or hit.channels.get("date"))
    if hit.terms & graded[Grade.TELLING] or hit.channels.get("topic"):
        return True
    shared = (hit.terms & subject).bit_count()
    if not shared:
        return bool(hit.channels.get("date") and hit.channels.get("speaker"))
    linked = hit.terms & subject & channels.links.names
    return shared > 1 or bool(linked) or 2 * shared >= subject.bit_count()


def is_near(channels: Channels, hit: Hit) -> bool:
    if channels.near is None:
        return False
    shares_more = hit.terms & channels.postings.graded[Grade.EVERYDAY]
    least = _NEAR_WITH_NAME if channels.question.speakers and not shares_more else _NEAR
    return any(cosine >= least for cosine in channels.near.of(hit.table, [hit.number]).values())
