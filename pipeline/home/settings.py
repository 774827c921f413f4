"""Settings: `AFTERTURN_*` variables first, then `afterturn.toml` in the home, then these defaults."""

import json
import os
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, field_validator

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import RECALL_SECONDS
from afterturn.pipeline.home.paths import file_settings, find_home, store_name

MODEL_PROVIDERS = (
    "openai",
    "openai-responses",
    "openai-chat",
    "anthropic",
    "azure",
    "bedrock",
    "google",
    "ollama",
    "openrouter",
)
MODEL_HOSTS = ("claude-code", "codex", "hermes", "openclaw", "opencode", "pi")
MODEL_FORMS = (
    f"PROVIDER:NAME, such as openai:NAME, with one of the providers {', '.join(MODEL_PROVIDERS)}; "
    f"or host:HOST, such as host:pi, with one of the hosts {', '.join(MODEL_HOSTS)}"
)


def is_host_model(spec: str) -> bool:
    """Whether it is `host:HOST` or `host:HOST:MODEL`."""
    prefix, _, name = spec.lower().partition(":")
    return prefix.strip() == "host" and name.partition(":")[0].strip() in MODEL_HOSTS


class Settings(BaseModel):
    """Get them from `load_settings`. Importing pydantic-settings would make every command a fifth slower."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    home: Path = Path()
    store: str = "default"
    redis_url: str | None = Field(None, repr=False)
    database_url: str | None = Field(None, repr=False)
    """With it, this home is a node of the cluster that keeps its data in that PostgreSQL database."""
    database_connections: int = Field(5, ge=1)
    """The most that one process opens."""
    cache_megabytes: float = Field(10_000, gt=0)
    """The size above which a node drops its copies of the stores that it has used least recently."""
    broker: Literal["auto", "filesystem"] = "auto"
    """`filesystem` uses the filesystem broker even when `redis-server` is on PATH."""
    model: str | None = None
    model_url: str | None = Field(None, repr=False)
    model_key: str | None = Field(None, repr=False, coerce_numbers_to_str=True)
    model_command: str | None = None
    """The program of a `host:` model, if it is not on PATH."""
    model_timeout: float = Field(120, gt=0)
    """Seconds for one model request."""
    model_concurrency: int = Field(8, ge=1, le=256)
    """Jobs that each model-backed stage runs at once."""
    daily_tokens: int | None = Field(None, ge=0)
    """The model's input and output tokens in a UTC day, for all stores together."""
    store_daily_tokens: int | None = Field(None, ge=0)
    store_budgets: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """`store_daily_tokens` is the default cap for each store; this overrides it by store name."""
    max_backlog: int = Field(100_000, ge=1)
    """The number of unfinished jobs in a store at which the HTTP API refuses more of its events."""
    api_processes: int | None = Field(None, ge=1, le=256)
    """The most processes that serve HTTP. By default one for each core, up to 8."""
    worker_nice: int = Field(10, ge=0, le=19)
    """How far `afterturn up` lowers the scheduling priority of background work, below that of recall."""
    keep_jobs_days: float = Field(7, gt=0)
    embedder: str | None = None
    embedder_url: str | None = Field(None, repr=False)
    embedder_key: str | None = Field(None, repr=False, coerce_numbers_to_str=True)
    token: str | None = Field(None, repr=False)
    url: str | None = None
    user: str | None = Field(None, coerce_numbers_to_str=True)
    """The user for which hosts' hooks publish and recall, where the host names no sender."""
    autostart: bool = True
    idle_seconds: float = Field(300, ge=0)
    """How long a pipeline that hooks started keeps running after their last call."""
    recall_seconds: float = Field(RECALL_SECONDS, gt=0)
    """A hook's deadline for recall."""
    max_attempts: int = Field(5, ge=1)
    """Failed runs of a job, on its own, before it is dead-lettered."""
    retry_seconds: float = Field(0.5, ge=0)
    """The wait after a job's first failure. It doubles with each further one."""
    job_seconds: float = Field(900, gt=0)
    """The longest that one batch of jobs may run."""
    lock_seconds: float = Field(30, gt=0)
    """The longest wait for a store's write lock."""
    stall_seconds: float = Field(15, ge=1)
    """How long a process may go without a heartbeat before it is restarted."""
    quiet_seconds: float = Field(600, ge=0)
    """How long a store must go without a commit before a dream may start automatically."""
    skill_turns: int = Field(3, ge=0)
    skill_tool_calls: int = Field(6, ge=0)
    skill_new_turns: int = Field(2, ge=0)
    """A store is mined for skills from this many turns and tool calls on, and again after this many new turns."""
    skill_approval: bool = False
    skill_evaluation: str | None = None
    """A command that must accept each candidate skill before it is published."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("store")
    @classmethod
    def _named_store(cls, name: str) -> str:
        return store_name(name)

    @field_validator("store_budgets")
    @classmethod
    def _named_stores(cls, caps: dict[str, int]) -> dict[str, int]:
        return {store_name(name): cap for name, cap in caps.items()}

    @field_validator("broker", "log_level", mode="before")
    @classmethod
    def _any_case(cls, word: object) -> object:
        return word.lower() if isinstance(word, str) else word

    @field_validator("model")
    @classmethod
    def _known_provider(cls, spec: str | None) -> str | None:
        if not spec:
            return None
        provider, _, name = spec.strip().partition(":")
        if not is_host_model(spec) and (provider.lower() not in MODEL_PROVIDERS or not name):
            raise ValueError(f"it must be {MODEL_FORMS}")
        return f"{provider.lower()}:{name}"

    @field_validator("embedder")
    @classmethod
    def _absolute_folder(cls, name: str | None) -> str | None:
        """Make a folder absolute, because workers run in a different directory than the starting command."""
        if name and name.strip().lower() == "openai:":
            raise ValueError("it must be a Hugging Face id, a folder, or openai:NAME")
        folder = os.path.expanduser((name or "").strip())
        return os.path.abspath(folder) if os.path.isdir(folder) else folder or None

    @field_validator("embedder_url")
    @classmethod
    def _http_scheme(cls, url: str | None) -> str | None:
        if url and urlsplit(url.strip()).scheme not in ("http", "https"):
            raise ValueError("it must be an HTTP URL, such as http://localhost:11434/v1")
        return url or None

    @field_validator("database_url")
    @classmethod
    def _postgres_scheme(cls, url: str | None) -> str | None:
        if url and not url.strip().startswith(("postgresql://", "postgres://")):
            raise ValueError("it must start with postgresql://")
        return url.strip() if url else None

    @field_validator("redis_url")
    @classmethod
    def _redis_scheme(cls, url: str | None) -> str | None:
        if not url:
            return None
        if not url.strip().lower().startswith(("redis://", "rediss://", "unix://", "redis+socket://")):
            raise ValueError("it must start with redis://, rediss:// or unix://")
        return url


def environment_without_secrets() -> dict[str, str]:
    """This process's environment without afterturn's secret settings, for passing to another program."""
    hidden = {f"AFTERTURN_{name.upper()}" for name, field in Settings.model_fields.items() if not field.repr}
    return {name: value for name, value in os.environ.items() if name.upper() not in hidden}


def _from_environment() -> dict[str, object]:
    """An empty variable counts as not set."""
    variables = {name.upper(): value for name, value in os.environ.items()}
    given = {
        name: value for name in Settings.model_fields if (value := variables.get(f"AFTERTURN_{name.upper()}"))
    }
    return {name: json.loads(value) if name == "store_budgets" else value for name, value in given.items()}


def _refuse_placement(folder: Path, from_file: dict[str, object]) -> None:
    """Such a home holds only some of the stores. If it ran, it would start the others anew, empty."""
    in_environment = any(
        value and name.upper() == "AFTERTURN_PLACEMENT" for name, value in os.environ.items()
    )
    if in_environment or "placement" in from_file:
        raise InvalidInput(
            f"AFTERTURN_PLACEMENT (`placement` in {folder / 'afterturn.toml'}) is no longer supported: "
            "several nodes now share a PostgreSQL database. Stop every node, remove the settings `placement` "
            "and `node`, set AFTERTURN_DATABASE_URL, and run `afterturn migrate` on each. "
            "The changelog has the steps"
        )


def load_settings(home: str | os.PathLike[str] | None = None) -> Settings:
    folder = Path(home).expanduser().absolute() if home else Path(find_home())
    from_file = file_settings(folder)
    _refuse_placement(folder, from_file)
    try:
        return Settings.model_validate({**from_file, **_from_environment(), "home": folder})
    except json.JSONDecodeError:
        raise InvalidInput('AFTERTURN_STORE_BUDGETS must be JSON, such as {"acme": 500000}') from None
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InvalidInput(
            f"AFTERTURN_{name.upper()} (`{name}` in {folder / 'afterturn.toml'}): "
            + cause.removeprefix("Value error, ")
        ) from None
