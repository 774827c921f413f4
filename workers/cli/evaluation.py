"""`afterturn eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import click

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.users import Sharing
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.pipeline.operations.evaluation.inputs import load_events, load_questions
from afterturn.pipeline.operations.evaluation.report import Evaluation, Run, Spending
from afterturn.pipeline.operations.evaluation.run import Options, evaluate
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_option, warn
from afterturn.workers.cli.progress import progress_bar

if TYPE_CHECKING:
    from afterturn.pipeline.reasoning.models.recording import Recording

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("events_file", metavar="EVENTS", type=_EXISTING_FILE)
@click.argument("questions_file", metavar="QUESTIONS", type=_EXISTING_FILE)
@click.option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the model's answers in this file. Those that it already holds are used again.",
)
@click.option(
    "--replay", type=_EXISTING_FILE, help="Take the model's answers from this file, and send nothing."
)
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=10, help="Items for each question. Default: 10."
)
@click.option("--budget", type=click.IntRange(0), default=4000, help="Characters in a block. Default: 4000.")
@click.option(
    "--effort",
    type=click.Choice(["low", "high"], case_sensitive=False),
    default="low",
    help="As for recall. Default: low.",
)
@click.option(
    "--sharing",
    type=click.Choice(get_args(Sharing), case_sensitive=False),
    default="private",
    help="Whether the stores keep their users apart. Default: private.",
)
@click.option("--dream", is_flag=True, help="Let each store dream once, before the questions.")
@store_option
@json_option
def eval_command(
    events_file: Path,
    questions_file: Path,
    record: Path | None,
    replay: Path | None,
    limit: int,
    budget: int,
    effort: Literal["low", "high"],
    sharing: Sharing,
    dream: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Measure memory on your own events and questions, in a temporary home, with and without your model."""
    if record and replay:
        raise click.UsageError("give --record or --replay, not both")
    settings = load_settings()
    default_store = settings.store if store is None else store_name(store)
    events = load_events(events_file, default_store)
    questions = load_questions(questions_file, events, default_store)
    recording = _recording(settings, record, replay)
    with progress_bar("Evaluating") as advance:
        options = Options(limit, budget, effort, sharing, dream)
        result = evaluate(settings, events, questions, options, recording, advance)
    if as_json:
        print_json(result)
    else:
        _print_report(result)
    for line in [*result.warnings, *result.failures]:
        warn(line)
    if result.not_recorded:
        tasks = ", ".join(f"{task}: {count:,}" for task, count in result.not_recorded.items())
        warn(
            f"some requests were not recorded ({tasks}), so the figures are incomplete; "
            f"`--record {replay}` asks the model for only what is missing"
        )
    raise SystemExit(1 if result.failures or result.not_recorded else 0)


def _recording(settings: Settings, record: Path | None, replay: Path | None) -> "Recording | None":
    if not (path := record or replay):
        return None
    from afterturn.pipeline.reasoning.models.recording import Recording  # The providers are slow to import.

    if replay:
        return Recording.for_replay(path)
    if settings.model is None:
        raise InvalidInput("--record needs a model; set AFTERTURN_MODEL")
    return Recording.for_recording(path, settings.model)


def _print_report(result: Evaluation) -> None:
    runs = [result, *filter(None, [result.without_model])]
    columns = [_cells(run) for run in runs]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    headings = [counted(result.questions, "question"), *(run.model or "no model" for run in runs)]
    print_table(headings, [row for row in rows if set(row[1:]) != {"-"}], "")
    if result.judging.calls:
        tokens = result.judging.input_tokens + result.judging.output_tokens
        calls = counted(result.judging.calls, "call")
        say(f"\nJudging took {calls} more, with {tokens:,} tokens. Cost: {_cost(result.judging)}.")
    if result.replayed:
        say(f"\n{counted(result.replayed, 'answer')} came from the recording, at no cost.")


def _cells(run: Run) -> dict[str, str]:
    cells = {}
    for share in ("evidence_recall", "answer_in_block", "judged_accuracy"):
        label = share.replace("_", " ")
        cells[label] = _percent(getattr(run, share))
        for name, category in run.categories.items():
            cells[f"{label}, {name} ({category.questions:,})"] = _percent(getattr(category, share))
    return cells | {
        "tokens in a block": f"{run.block_tokens:,.0f}",
        "model calls": f"{run.calls:,}",
        "input tokens": f"{run.input_tokens:,}",
        "output tokens": f"{run.output_tokens:,}",
        "cost": _cost(run),
    }


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _cost(spending: Spending) -> str:
    return "unknown" if spending.cost is None else f"${spending.cost:,.4f}"
