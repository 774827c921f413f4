"""Which reasoner the settings ask for. A configured model is never replaced by the rules, even if it fails."""

from afterturn.pipeline.reasoners.protocol import Reasoner
from afterturn.pipeline.settings import Settings
from afterturn.pipeline.store.schema import Vocabulary


def choose_reasoner(settings: Settings, vocabulary: Vocabulary | None = None) -> Reasoner:
    # Each is imported only when chosen: the providers' libraries cost 100 MB and two seconds.
    if settings.model is None:
        from afterturn.pipeline.reasoners.builtin import BuiltinReasoner

        return BuiltinReasoner(vocabulary.schema if vocabulary else None)
    from afterturn.pipeline.models.model import Model
    from afterturn.pipeline.reasoners.model import ModelReasoner

    return ModelReasoner(
        Model(settings.model, settings.model_url, settings.model_timeout),
        vocabulary.guidance() if vocabulary else "",
    )
