"""What only a node itself can see of its health. In a cluster, each of its heartbeats carries this to the others."""

import os
import socket
import tempfile
import time
from pathlib import Path

from pydantic import BaseModel

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.disk import modified_at, out_of_files
from afterturn.pipeline.home.processes import SILENT_SECONDS, Process, ProcessRegistry
from afterturn.pipeline.home.settings import Settings


class NodeReport(BaseModel):
    """Unknown fields are ignored, since nodes of two releases run together during an upgrade."""

    host: str = ""
    processes: list[Process] = []
    broker_problem: str | None = None
    disk_refuses: bool = False
    frozen_batches: list[str] = []
    """The running batches whose workers have stopped sending heartbeats."""
    stalled_at: dict[str, float] = {}
    """By stage whose worker is not taking its queued batches, when that was last seen."""


def describe_node(settings: Settings, *, try_disk: bool = True) -> NodeReport:
    registry, now = ProcessRegistry(settings.home), time.time()
    beats = {batch: modified_at(registry.claim(batch)) for batch in os.listdir(registry.claims)}
    marks = {stage.value: modified_at(registry.stall_mark(stage)) for stage in Stage}
    return NodeReport(
        host=socket.gethostname(),
        processes=[process for process in registry.processes() if process.pid],
        broker_problem=registry.broker_problem(),
        disk_refuses=try_disk and disk_refuses(registry.run),
        frozen_batches=[batch for batch, beat in beats.items() if beat and now - beat > SILENT_SECONDS],
        # The reconciler renews a mark every `stall_seconds` for as long as a batch is not taken.
        stalled_at={
            stage: at for stage, at in marks.items() if now - at < settings.stall_seconds + SILENT_SECONDS
        },
    )


def disk_refuses(folder: Path) -> bool:
    """Whether writing one block fails, as on a full or read-only disk."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            os.write(probe.fileno(), bytes(4096))
    except OSError as error:
        return not out_of_files(error)
    return False
