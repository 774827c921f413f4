import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.inline import tell
from tests.serving import serve
from tests.shelving import shelve


def test_generated_requests_meet_no_server_error(client):
    tell(client.store(), "I live in Oslo.")
    shelve(client)
    statuses = set()
    with serve(client) as api:
        schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())

        def exercise(operation):
            @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
            def send(case):
                if "store" in (case.path_parameters or {}):
                    case.path_parameters["store"] = "default"
                sent = case.as_transport_kwargs(base_url="http://testserver")
                query = {name: value for name, value in (sent.get("params") or {}).items() if name != "wait"}
                answer = api.request(case.method, sent["url"], params=query, json=sent.get("json"))
                assert answer.status_code < 500, answer.text
                assert answer.is_success or answer.json()["error"].keys() == {"code", "message"}
                statuses.add(answer.status_code)

            send()

        for found in schema.get_all_operations():
            if found.ok().path.startswith("/v1"):
                exercise(found.ok())
    assert {200, 202, 404, 422} <= statuses
