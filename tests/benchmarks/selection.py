"""Running the benchmarks that a command line names."""

import os


def run_named(parser, benchmarks, on_events):
    """With no name, all are run. Those in `on_events` need the option `--events`."""
    options = parser.parse_args()
    names = options.names or [*benchmarks]
    for name in names:
        if name not in benchmarks:
            parser.error(f"there is no benchmark named {name}")
        if name in on_events and not (options.events and options.events.is_file()):
            parser.error(f"{name} needs --events, with the path of a file")
    for variable in [variable for variable in os.environ if variable.startswith("AFTERTURN_")]:
        del os.environ[variable]
    for name in names:
        for line in benchmarks[name](options):
            print(f"{name}: {line}", flush=True)
        print(f"{name}: load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores", flush=True)
