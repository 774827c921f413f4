"""Routes for a store's schema."""

from afterturn.contracts.http import LearningOrder, SchemaOrder
from afterturn.contracts.schema_learning import LearnedSchema
from afterturn.contracts.schemas import StoreSchema
from afterturn.workers.web.api.access import STORE, StoreDep, guarded

read_routes, admin_routes = guarded("read", STORE), guarded("admin", STORE)
ROUTERS = (read_routes, admin_routes)


@read_routes.get("/schema")
def schema(store: StoreDep) -> StoreSchema:
    """As YAML text with its comments, and as fields."""
    return store.schema()


@admin_routes.put("/schema")
def set_schema(order: SchemaOrder, store: StoreDep) -> StoreSchema:
    """Replace the text, or the fields that are sent. The store is created if it does not exist."""
    return store.set_schema(**order.model_dump(exclude={"error"}))


@admin_routes.post("/schema/learn")
def learn_schema(store: StoreDep, order: LearningOrder | None = None) -> LearnedSchema:
    """Propose a schema from the store's messages, with the difference that it makes. It can take minutes."""
    return store.learn_schema(**(order or LearningOrder()).model_dump())
