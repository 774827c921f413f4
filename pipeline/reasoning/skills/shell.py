"""Parse a shell command line into actions, leaving out commands that only browse. Nothing is ever run."""

import re
import shlex

from afterturn.pipeline.reasoning.language.verbs import is_form

_MAX_LINE_CHARACTERS = 4000
"""The rest of a longer line is usually a script or file content, and is ignored."""
_BROWSING = frozenset(
    """cd pushd popd ls ll cat head tail less more grep rg ag find fd pwd echo printf which type wc sort uniq
    cut tr awk sed jq tree stat file du df ps sleep true false export set unset source diff date whoami test
    xargs tee nl clear man mkdir touch for done fi if while exit read printenv basename dirname""".split()
) | {f"git {verb}" for verb in "status diff log show branch blame grep ls-files rev-parse remote".split()}
_WRAPPERS = frozenset("sudo time env nohup npx bunx uvx timeout do then else exec command".split())
_RUNNERS = frozenset("uv poetry pipenv pdm bundle".split())
_INTERPRETERS = frozenset("python python3 node bash sh zsh ruby".split())
_WITH_SUBCOMMANDS = frozenset(
    """git npm pnpm yarn bun cargo go docker podman kubectl helm terraform make just pip pip3 uv poetry gh aws
    gcloud az apt apt-get brew systemctl dotnet mvn gradle gradlew alembic rails rake manage.py twine ruff
    docker-compose flyctl dbt composer mix""".split()
)
_SUBCOMMAND_GROUPS = frozenset(
    f"{program} {group}"
    for programs, groups in [
        ("npm pnpm yarn bun", "run"),
        ("docker podman", "compose image"),
        ("kubectl", "rollout set"),
        ("gh", "pr issue release run"),
        ("aws", "s3 ec2 ecs ecr lambda cloudfront"),
    ]
    for program in programs.split()
    for group in groups.split()
)
_VALUED_OPTIONS = frozenset("-C -c -n -f --namespace --context --prefix --filter --profile".split())
_NAME = re.compile(r"[A-Za-z][\w.:+-]{0,40}")
_WRAPPER_ARGUMENT = re.compile(r"\w+=.*|\d+[smh]?", re.DOTALL)
_HEREDOC = re.compile(r"<<-?\s?['\"]?(\w+)")
_REDIRECTION = re.compile(r"(?<=\s)\d(?=>)")


def commands(line: str, depth: int = 0) -> list[tuple[str, list[str]]]:
    """Each action, such as `git push`, with its arguments."""
    found = []
    for words in map(_unwrapped, _segments(line[:_MAX_LINE_CHARACTERS])):
        if (
            len(words) > 2
            and words[0].rpartition("/")[2] in ("bash", "sh", "zsh")
            and words[1] in ("-c", "-lc")
        ):
            found += commands(words[2], depth + 1) if depth < 2 else []
        elif words and (command := _command(words)) and command[0] not in _BROWSING:
            found.append(command)
    return found


def _segments(line: str) -> list[list[str]]:
    """Split the line into simple commands, without comments, here-documents and redirections."""
    kept, end = [], None
    for row in line.replace("\\\n", " ").splitlines():
        if end:
            end = None if row.strip() == end else end
        elif not row.lstrip().startswith("#"):
            kept.append(_REDIRECTION.sub("", row))
            end = opened[1] if (opened := _HEREDOC.search(row)) else None
    lexer = shlex.shlex("\n".join(kept), posix=True, punctuation_chars="();|&<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    segments: list[list[str]] = [[]]
    try:
        for word in lexer:
            if not word or word.strip("();|&<>\n"):
                segments[-1].append(word)
            elif "<" in word or ">" in word:
                next(lexer, None)
            else:
                segments.append([])
    except ValueError:  # An open quote: what came before it still counts.
        pass
    return segments


def _unwrapped(words: list[str]) -> list[str]:
    """Strip prefixes such as `sudo`, `CI=1`, `uv run` and `python -m`."""
    while words:
        if words[0] in _WRAPPERS or _WRAPPER_ARGUMENT.fullmatch(words[0]):
            words = words[1:]
        elif _launches(words):
            words = words[2:]
        else:
            break
    return words


def _launches(words: list[str]) -> bool:
    if words[0] in _RUNNERS:
        return words[1:2] in (["run"], ["exec"])
    return words[0].rpartition("/")[2] in _INTERPRETERS and words[1:2] == ["-m"]


def _command(words: list[str]) -> tuple[str, list[str]] | None:
    """The action, which is the program with its subcommands, and the remaining arguments."""
    program, rest = words[0].rpartition("/")[2], words[1:]
    if not _NAME.fullmatch(program):
        return None
    action = program
    if program in _INTERPRETERS:
        if not rest or not _NAME.fullmatch(script := rest[0].rpartition("/")[2]):
            return None
        action, program, rest = f"{program} {script}", script, rest[1:]
    while program in _WITH_SUBCOMMANDS and len(rest) > 2 and rest[0] in _VALUED_OPTIONS:
        rest = rest[2:]
    # An unknown program's first argument may be somebody's name, so only a verb joins the action.
    if rest and _NAME.fullmatch(rest[0]) and (program in _WITH_SUBCOMMANDS or is_form(rest[0], "base")):
        action, rest = f"{action} {rest[0]}", rest[1:]
        if action in _SUBCOMMAND_GROUPS and rest and _NAME.fullmatch(rest[0]):
            action, rest = f"{action} {rest[0]}", rest[1:]
    return action, rest
