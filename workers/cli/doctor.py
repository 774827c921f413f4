"""`afterturn doctor`."""

import click

from afterturn.workers.cli.output import json_option, print_json, print_table


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the settings, broker, workers, model, embedder, sandbox and hosts, and say how to fix each
    problem.
    """
    from afterturn.workers.supervision.doctor import examine

    checks = examine()
    if as_json:
        print_json(checks)
    else:
        rows = [(c.name, c.state, f"{c.detail.rstrip('.')}. {c.fix}" if c.fix else c.detail) for c in checks]
        print_table(("CHECK", "STATE", "DETAIL"), rows, "")
    raise SystemExit(int(any(check.state == "broken" for check in checks)))
