"""The installed hook against a bare Python start, interleaved: `python -m tests.benchmarks.hook [BIN]`.

BIN is the `bin` folder of the environment to measure, by default this one.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 40
TARGETS = {"plain turn": 2.2, "three tool calls": 2.6, "huge tool output": 3}
RECALL_TARGET = 4

SOURCE = '''\
def fetch_orders(client, user_id, page=1):
    """Return one page of orders. See https://example.com/docs/orders."""
    token = client.session.get_token()
    response = client.get(f"/users/{user_id}/orders", params={"page": page, "key": "created_at"})
    return response.json()["items"]

'''
LOG = "2026-03-10 09:00:01 tests/test_orders.py::test_page_{0} PASSED in 0.{0:03d}s (request 77310{0:04d})\n"


def turn(*calls):
    messages = [{"role": "user", "content": "Our package manager is pnpm. Why do the order tests fail?"}]
    for number, (tool, arguments, output) in enumerate(calls):
        call = {"id": f"c{number}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": output})
    messages.append({"role": "assistant", "content": "Paging began at 0. I fixed it, and the tests pass."})
    return json.dumps({"kind": "turn_end", "session": "s", "messages": messages}).encode()


def log(lines):
    return "".join(LOG.format(line % 1000) for line in range(lines))


TURNS = {
    "plain turn": turn(),
    "three tool calls": turn(
        ("read", {"path": "shop/orders.py"}, SOURCE * 12),
        ("edit", {"path": "shop/orders.py", "old": "page=0", "new": "page=1"}, "Edited."),
        ("bash", {"command": "pytest -v tests/test_orders.py"}, log(40)),
    ),
    "huge tool output": turn(("bash", {"command": "cat build.log"}, log(50_000))),
}


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command, sent, environment):
    """Elapsed, and of CPU. The second can be trusted on a busy machine."""
    start, used = time.perf_counter(), children_cpu_seconds()
    subprocess.run(command, input=sent, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, children_cpu_seconds() - used


def compare(folder, name, command, sent, environment, target):
    bare, hook = [folder / "python", "-c", "pass"], [folder / "afterturn-hook", command]
    rounds = [(*seconds(bare, b"", environment), *seconds(hook, sent, environment)) for _ in range(ROUNDS)]
    medians = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    python, python_cpu, hooked, hooked_cpu = medians
    print(
        f"{name} ({len(sent):,} bytes): Python {python:.1f} ms, hook {hooked:.1f} ms, "
        f"{hooked / python:.2f} times (target {target}), {hooked_cpu / python_cpu:.2f} times in CPU"
    )


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.defpath, "AFTERTURN_HOME": home, "AFTERTURN_AUTOSTART": "0"}
        for name, sent in TURNS.items():
            compare(
                folder,
                name,
                "publish",
                sent,
                {**environment, "AFTERTURN_HOME": f"{home}/unread"},
                TARGETS[name],
            )
        facts = [{"role": "user", "content": f"The port of Service{n} is {n + 1000}."} for n in range(500)]
        quiet = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([folder / "afterturn", "up"], **quiet) as up:
            try:
                subprocess.run(
                    [folder / "afterturn", "ingest", "-"],
                    input=json.dumps(facts).encode(),
                    check=True,
                    **quiet,
                )
                question = b"Which port does Service7 use?"
                asked = [folder / "afterturn-hook", "recall"]
                assert (
                    b"1007"
                    in subprocess.run(asked, input=question, env=environment, capture_output=True).stdout
                )
                compare(folder, "recall with the pipeline up", "recall", question, environment, RECALL_TARGET)
            finally:
                up.terminate()


if __name__ == "__main__":
    main()
