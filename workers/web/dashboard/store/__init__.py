"""The pages of one store. Every list is paged or capped, and no request starts a worker."""

from afterturn.workers.web.dashboard.store import (
    commits,
    editing,
    entities,
    erasure,
    memories,
    messages,
    progress,
    rebuild,
    recall,
    review,
    schema,
    skills,
    users,
)

ROUTERS = tuple(
    router
    for section in (
        memories,
        editing,
        messages,
        users,
        erasure,
        schema,
        entities,
        review,
        commits,
        skills,
        progress,
        rebuild,
        recall,
    )
    for router in section.ROUTERS
)
