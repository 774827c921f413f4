"""What Compose and the Kubernetes manifests name exists, and their parts agree with each other."""

import re
import tomllib

import pytest
from fastapi.testclient import TestClient
from ruamel.yaml import YAML

from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.workers.cli.processes import up
from tests.manual import ROOT, read
from tests.serving import app_for

DEPLOY = ROOT / "deploy"
DOCKERFILE, HAPROXY = read(DEPLOY / "Dockerfile"), read(DEPLOY / "haproxy.cfg")
NODE = YAML(typ="safe").load(DEPLOY / "compose.yaml")["services"]["node"]
RESOURCES = [
    resource
    for name in YAML(typ="safe").load(DEPLOY / "kubernetes/kustomization.yaml")["resources"]
    for resource in YAML(typ="safe").load_all(read(DEPLOY / "kubernetes" / name))
]
PODS = {one["metadata"]["name"]: one["spec"]["template"] for one in RESOURCES if one["kind"] == "Deployment"}
(CONTAINER,) = PODS["afterturn"]["spec"]["containers"]


@pytest.mark.parametrize("words", [NODE["command"], CONTAINER["args"]], ids=["compose", "kubernetes"])
def test_a_node_listens_where_requests_are_sent(words):
    assert words[0] == up.name
    given = up.make_context(up.name, words[1:]).params
    assert given == {"host": "0.0.0.0", "port": CONTAINER["ports"][0]["containerPort"]}
    assert f" node:{given['port']} " in HAPROXY


@pytest.mark.parametrize(
    "variables",
    [NODE["environment"], {one["name"]: one.get("value", "postgresql://") for one in CONTAINER["env"]}],
    ids=["compose", "kubernetes"],
)
def test_the_settings_exist_and_make_a_node_of_a_cluster(variables, monkeypatch):
    for name, value in variables.items():
        if name.startswith("AFTERTURN_"):
            assert name.removeprefix("AFTERTURN_").lower() in Settings.model_fields
            monkeypatch.setenv(name, value)
    settings = load_settings()
    assert settings.database_url and settings.redis_url


@pytest.mark.postgres
def test_the_probes_pass_without_a_token_and_without_workers(client):
    paths = [CONTAINER[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    paths.append(re.search(r"httpchk GET (\S+)", HAPROXY)[1])
    paths.append(re.search(r":7317([^']+)", NODE["healthcheck"]["test"][-1])[1])
    with TestClient(app_for(client)) as api:
        assert {path: api.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)


def test_every_selector_finds_its_pods():
    for resource in RESOURCES:
        selector = resource["spec"]["selector"]
        labels = PODS[resource["metadata"]["name"]]["metadata"]["labels"]
        assert selector.get("matchLabels", selector) == labels


def test_the_image_has_the_driver_and_the_pods_user():
    extras = re.search(r'^ARG EXTRAS="\[(.*)\]"', DOCKERFILE, re.M)[1].split(",")
    declared = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["optional-dependencies"]
    assert any(package.startswith("psycopg") for extra in extras for package in declared[extra])
    assert f"\nUSER {PODS['afterturn']['spec']['securityContext']['runAsUser']}\n" in DOCKERFILE


def test_compose_has_no_default_password():
    assert set(re.findall(r"\$\{\w+_PASSWORD(..)", read(DEPLOY / "compose.yaml"))) == {":?"}
