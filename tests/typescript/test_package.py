"""The npm package, built with `npm pack`, installed in an application and run against a real server.

`tests/hosts/install` puts Node.js and the package's development dependencies into AFTERTURN_TEST_HOSTS.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from afterturn.pipeline.ledger import tokens
from tests.manual import DOCS, ROOT, read, steps
from tests.rig import Rig

PACKAGE = ROOT / "deploy" / "npm"
HOSTS = Path(os.environ.get("AFTERTURN_TEST_HOSTS", "/nonexistent"))
MODULES = HOSTS / "typescript" / "node_modules"


def run(folder, *command, **variables):
    path = os.pathsep.join(map(str, [HOSTS / "node/bin", Path(sys.executable).parent, "/usr/bin", "/bin"]))
    environment = {"HOME": os.environ["HOME"], "PATH": path, **variables}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pack(checkout):
    """Build in a copy, which leaves the repository as it is."""
    folder = checkout / "deploy" / "npm"
    shutil.copytree(
        PACKAGE, folder, ignore=shutil.ignore_patterns("node_modules", "dist", "openapi.*", "*.tgz")
    )
    shutil.copy(ROOT / "LICENSE", checkout)
    (folder / "node_modules").symlink_to(MODULES)
    run(folder, "npm", "pack")
    (tarball,) = folder.glob("*.tgz")
    return tarball


def install(tarball, app):
    app.mkdir()
    (app / "package.json").write_text('{"type": "module"}')
    run(app, "npm", "install", "--offline", "--no-audit", tarball)
    # The client must load without the Vercel AI SDK.
    run(app, "node", "--eval", "require('afterturn')")
    for name in ("ai", "zod", "@types"):
        (app / "node_modules" / name).symlink_to(MODULES / name)
    for source in Path(__file__).parent.glob("*.ts"):
        shutil.copy(source, app)


def guide():
    """The guide's examples as one program, with a mock for the provider, and what they are shown to print."""
    blocks = list(steps(DOCS / "guides" / "typescript.md"))
    program, printed = ("".join(text for kind, text in blocks if kind == wanted) for wanted in ("ts", "text"))
    return program.replace('"@ai-sdk/openai"', '"./support.ts"'), printed


# One test, because each process of a parallel run would otherwise build the package again.
def test_the_packed_package_in_an_application(home, tmp_path):
    if not MODULES.is_dir():
        pytest.skip("Node.js and the npm package's dependencies are not installed; see tests/hosts/install")
    app = tmp_path / "app"
    program, printed = guide()
    with closing(Rig(home, tmp_path / "log")) as rig, ThreadPoolExecutor() as pool:
        tarball = pool.submit(pack, tmp_path / "checkout")
        rig.up()
        server = {"AFTERTURN_URL": rig.url(), "AFTERTURN_TOKEN": tokens.admin_token(rig.client.settings)}
        install(tarball.result(), app)
        (app / "guide.ts").write_text(program)

        options = [
            "--noEmit",
            "--strict",
            "--skipLibCheck",
            "--allowImportingTsExtensions",
            "--module",
            "nodenext",
        ]
        type_check = pool.submit(run, app, MODULES / ".bin/tsc", *options, *app.glob("*.ts"))
        assert run(app, "node", "guide.ts", **server) == printed
        assert "Lisbon" in rig.client.store("acme").recall("Where do I live?", user="ada").context
        run(app, "node", "--test", "--test-isolation=none", "client.test.ts", "ai.test.ts", **server)
        type_check.result()


def test_the_package_has_the_projects_version():
    project = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]
    assert json.loads(read(PACKAGE / "package.json"))["version"] == project["version"]


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in read(PACKAGE / "package-lock.json")
