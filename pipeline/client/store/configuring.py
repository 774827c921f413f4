"""A store's settings and schema."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.schema_learning import ROUNDS, LearnedSchema
from afterturn.contracts.schemas import Entity, StoreSchema
from afterturn.contracts.users import Sharing, StoreSummary
from afterturn.pipeline.client.remote.routes import served
from afterturn.pipeline.client.store.base import StoreHandle
from afterturn.pipeline.home.reserve import release_reserve
from afterturn.pipeline.store import users
from afterturn.pipeline.store.retention import read_period
from afterturn.pipeline.store.settings_file import change_settings

if TYPE_CHECKING:
    pass


class Configuring(StoreHandle):
    @served("GET", "settings")
    def describe(self, *, timeout: float | None = None) -> StoreSummary:
        """The store's settings, and how much it holds."""
        return users.describe_store(self._stores.existing(self.name))

    @served("POST", "settings")
    def configure(
        self,
        *,
        sharing: Sharing | None = None,
        keep_sources: str | None = None,
        keep_history: str | None = None,
    ) -> StoreSummary:
        """Change the settings that are given.

        `sharing="team"` gives all users one common memory, past data included; `private` keeps them apart.
        `keep_sources` and `keep_history` are durations such as `90d`, or `forever`. The running pipeline
        permanently drops the messages and the history that are older.
        """
        from afterturn.pipeline.store.separation import change_sharing
        from afterturn.pipeline.store.skills.upgrade import follow_sharing

        if sharing not in (None, *get_args(Sharing)):
            raise InvalidInput("sharing must be private or team")
        given = {"keep_sources": keep_sources, "keep_history": keep_history}
        periods = {name: read_period(value, name) for name, value in given.items() if value is not None}
        if not (sharing or periods):
            raise InvalidInput("say what to set: sharing, keep_sources or keep_history")
        store = self._stores.for_writing(self.name)
        if periods:
            release_reserve(self._client.settings.home)  # Retention is a way out of a full disk.
            with store.writing():
                change_settings(store.layout, periods)
        if sharing:
            change_sharing(store, sharing)
            follow_sharing(store, str(self._client.settings.home))
        return users.describe_store(store)

    @served("GET", "schema")
    def schema(self, *, timeout: float | None = None) -> StoreSchema:
        """The store's schema and guidance, as YAML text and as fields."""
        from afterturn.pipeline.operations.schemas import get_schema

        return get_schema(self._stores.find(self.name))

    @served("PUT", "schema")
    def set_schema(
        self,
        text: str | None = None,
        *,
        entities: Mapping[str, Entity | Mapping[str, Any]] | None = None,
        only: bool | None = None,
        guidance: str | None = None,
        version: str | None = None,
    ) -> StoreSchema:
        """Replace the schema's YAML text, or only the fields that are given.

        With the `version` that was read, it raises `Conflict` if the schema has changed since.
        """
        from afterturn.pipeline.operations.schemas import set_schema

        if not isinstance(text, str | None):
            raise InvalidInput("text must be YAML text; give fields by name, such as entities=")
        fields = {"entities": entities, "only": only, "guidance": guidance}
        return set_schema(self._stores.for_writing(self.name), text, fields, version)

    @served("POST", "schema/learn")
    def learn_schema(
        self,
        questions: Sequence[Mapping[str, Any]] | None = None,
        *,
        rounds: int = ROUNDS,
        messages: int | None = None,
        apply: bool = False,
    ) -> LearnedSchema:
        """Propose a schema from the store's messages, and give the difference that it would make.

        With `questions`, as for `afterturn eval`, a change is kept only if it raises the score on the half
        of them that is held out. The store changes only with `apply`.
        """
        from afterturn.pipeline.operations.schema_learning.learning import learn_schema

        store, settings = self._stores.existing(self.name), self._client.settings
        return learn_schema(settings, store, questions, rounds=rounds, messages=messages, apply=apply)
