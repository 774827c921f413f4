import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

from tests.inline import drain, texts, user

HOOK = [Path(sys.executable).with_name("afterturn-hook"), "publish"]


def event(text):
    return json.dumps({"kind": "turn_end", "messages": [user(text)]}) + "\n"


def publish(sent, *words, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*HOOK, *words], input=sent, text=True, **streams | options)


def test_a_malformed_line_is_reported_and_the_others_are_kept(client):
    done = publish(event("I live in Oslo.") + "{oops\n" + event("Thanks!"), "--json", "--store=Acme")
    assert (done.returncode, json.loads(done.stdout)) == (2, {"events": 2, "messages": 2, "rejected": 1})
    assert "line 2: not valid JSON" in done.stderr
    drain()
    [text] = texts(client.store("acme"))
    assert "Oslo" in text


def test_broken_settings_are_not_blamed_on_the_event(home):
    home.mkdir(exist_ok=True)
    (home / "afterturn.toml").write_text("store = acme")
    for words in ([], ["--store", "acme"]):
        done = publish(event("I live in Oslo."), *words)
        assert (done.returncode, "afterturn.toml cannot be read" in done.stderr) == (1, True)
    assert publish(event("I live in Oslo."), "--store", "../up").returncode == 2


def test_the_hook_imports_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules)\n"
        "from afterturn.pipeline.hosts.hook_commands import run\n"
        "assert run() == 0\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    command = [sys.executable, "-c", script, "publish"]
    assert (
        subprocess.check_output(command, input=event("Café, password=Qz7Qz7Qz7").encode()) == b"afterturn\n"
    )


def test_a_full_disk_is_named_and_leaves_nothing_behind(home):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = publish(event("Hello"), preexec_fn=limit, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert done.returncode == 1 and "cannot write to" in done.stderr
    assert not list((home / "outbox").iterdir())


def test_a_caller_that_stops_listening_costs_no_event(client):
    reader, writer = os.pipe()
    os.close(reader)
    done = publish("oops\n" + event("Hello"), "--json", stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, client.status().events.accepted) == (2, 1)


def test_a_home_that_is_a_file_is_named(home):
    home.touch()
    done = publish(event("Hello"))
    assert done.returncode == 2 and "check AFTERTURN_HOME" in done.stderr


def test_ctrl_c_prints_no_traceback():
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(HOOK, **pipes, preexec_fn=interruptible) as hook:
        hook.stdin.write(b"oops\nagain\n")
        hook.stdin.flush()
        hook.stderr.readline()
        hook.send_signal(signal.SIGINT)
        assert (hook.wait(), hook.stderr.read()) == (130, b"")
