"""The `afterturn` script. Ctrl-C prints no traceback, even while the commands are still being imported."""


def start() -> None:
    try:
        from afterturn.workers.cli.main import main
    except KeyboardInterrupt:
        raise SystemExit(1) from None
    main()
