"""Print the HTTP API's OpenAPI description, from which the build generates the package's types."""

import json
from tempfile import TemporaryDirectory

from afterturn import Client
from afterturn.workers.web.api.app import create_app

with TemporaryDirectory() as home, Client(home) as client:
    print(json.dumps(create_app(client).openapi()))
