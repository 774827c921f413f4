"""Converts a Redis URL in redis-py's or kombu's syntax into kombu's. Errors never quote it: it may hold a
password.
"""

from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from afterturn.contracts.errors import InvalidInput

_ALLOWED_OPTION_PREFIXES = ("ssl_", "credential_provider", "connect_timeout")
_CERTIFICATE_RULES = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")


def kombu_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        _ = parts.port
        # A password's bare `/`, `?` or `#` ends the address early.
        if parts.fragment or ("@" in parts.path + parts.query and parts.netloc and "@" not in parts.netloc):
            raise ValueError
    except ValueError:
        raise _url_error(
            "its address cannot be read; check the port, and percent-encode the password"
        ) from None
    is_socket = parts.scheme in ("unix", "redis+socket")
    options = dict(parse_qsl(parts.query))
    user = unquote(parts.username or "") or options.get("username", "")
    password = unquote(parts.password or "") or options.get("password", "")
    in_path = "" if is_socket else parts.path.strip("/")
    database = options.get("db") or options.get("virtual_host") or in_path or "0"
    for name in ("username", "password", "db", "virtual_host"):
        options.pop(name, None)
    if not (database.isascii() and database.isdecimal()):
        raise _url_error("the database must be a number")
    if not all(name.startswith(_ALLOWED_OPTION_PREFIXES) for name in options):
        raise _url_error(
            "it has an unknown option; use only db, username, password and those that begin with ssl_"
        )
    if options.get("ssl_cert_reqs", "required") not in _CERTIFICATE_RULES:
        raise _url_error("ssl_cert_reqs must be required, optional or none")
    # kombu takes a bare `;` for the start of a second URL.
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    if is_socket:
        return f"redis+socket://{login}{parts.path}?{urlencode(options | {'virtual_host': database})}"
    return f"{parts.scheme}://{login}{parts.netloc.rpartition('@')[2]}/{database}?{urlencode(options)}"


def _url_error(cause: str) -> InvalidInput:
    return InvalidInput(f"AFTERTURN_REDIS_URL: {cause}")
