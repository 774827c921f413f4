"""A pause and SIGTERM both let what is under way finish."""

import http.client
import json
import threading
from contextlib import closing
from urllib.parse import urlsplit

from afterturn.pipeline.reasoning.models.scripted.script import default_script
from tests.rig import turn, until
from tests.serving import bearer


def test_a_pause_waits_for_a_running_job_and_sigterm_for_a_request(rig, model):
    opened = threading.Event()
    model.script = lambda request: opened.wait(60) and default_script(request)
    up = rig.up()
    rig.hook(turn("I live in Oslo."))
    until(lambda: model.requests)
    pausing = rig.start("pause", "--store", "default")
    until(lambda: any("paused" in problem for problem in rig.client.status().problems))
    assert pausing.poll() is None
    opened.set()
    assert pausing.wait(60) == 0
    assert [job.state for job in rig.jobs("event IS NOT NULL ORDER BY number")] == ["done", "done", "waiting"]

    headers = bearer(rig.client) | {"Content-Type": "application/json"}
    with closing(http.client.HTTPConnection(urlsplit(rig.url()).netloc, timeout=60)) as connection:
        connection.request("POST", "/v1/events", json.dumps(turn("I own a cat.")), headers)
        receipt = json.load(connection.getresponse())["id"]
        connection.request("GET", f"/v1/receipts/{receipt}?wait=3", headers=headers)
        up.terminate()
        assert json.load(connection.getresponse())["state"] == "pending"
    assert up.wait(60) == 0
