"""The pages of one store. Every list is paged or capped, and no request starts a worker."""

from afterturn.workers.web.dashboard.store import commits, entities, memories, rebuild, recall, review, skills

ROUTERS = tuple(
    router
    for section in (memories, entities, review, commits, skills, rebuild, recall)
    for router in section.ROUTERS
)
