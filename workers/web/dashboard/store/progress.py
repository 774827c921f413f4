"""Starting a dream or a skill evolution, and the page that shows its progress and then its report."""

from fastapi import Request, Response

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.operations import dreams, requested_jobs
from afterturn.pipeline.operations.skills import request_evolution
from afterturn.workers.web.api.access import ClientDep
from afterturn.workers.web.dashboard.pages import PAGE_ROWS, pages, redirect, render
from afterturn.workers.web.dashboard.store.opened import PREFIX, WholeStore

read_routes, write_routes = pages("read", PREFIX), pages("write", PREFIX)
ROUTERS = (read_routes, write_routes)


@write_routes.post("/dream")
def start_dream(client: ClientDep, store: WholeStore) -> Response:
    report = dreams.dream(client, store.name, wait=False)
    if report.outcome == "held":
        return redirect(
            f"/stores/{store.name}/review", "An earlier dream waits for review. Approve or discard it first."
        )
    return redirect(f"/stores/{store.name}/dreams/{report.job}")


@read_routes.get("/dreams/{id}")
def dream(request: Request, id: str, client: ClientDep, store: WholeStore) -> Response:
    progress = requested_jobs.progress(client, store.name, Stage.DREAM, id)
    return render(
        request,
        "store/dream.html",
        progress=progress,
        report=dreams.report_of_job(store, id),
        most=PAGE_ROWS,
    )


@write_routes.post("/skills/evolve")
def start_evolution(client: ClientDep, store: WholeStore) -> Response:
    return redirect(f"/stores/{store.name}/evolutions/{request_evolution(client, store.name)}")


@read_routes.get("/evolutions/{id}")
def evolution(request: Request, id: str, client: ClientDep, store: WholeStore) -> Response:
    progress = requested_jobs.progress(client, store.name, Stage.EVOLVE, id)
    commits = requested_jobs.commits_of(store, progress.job)
    return render(request, "store/evolution.html", progress=progress, commits=commits)
