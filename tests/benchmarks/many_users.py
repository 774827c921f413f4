"""Whether one user's recall costs more as the store gains other users, or as one fact keeps changing.

Usage: python -m tests.benchmarks.many_users users [--sizes 1000 10000 100000]
       python -m tests.benchmarks.many_users changes [--sizes 1 20 2000]

Times are CPU time, and the stores are asked in turn. All users say the same things, which is the worst case. The
first 1,000 users are committed, and some of those are asked. The rest are copies in the index only, because
recall never opens another user's files. Vectors are random, so that no model's time hides the search's.
"""

import argparse
import itertools
import math
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np

from afterturn import Client
from afterturn.contracts.candidates import Candidate, Citation
from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.embedders.choice import ConfiguredEmbedder
from afterturn.pipeline.recall.embeddings.texts import text_key
from afterturn.pipeline.recall.embeddings.vector_file import VectorFile
from afterturn.pipeline.store.draft import commit_draft
from afterturn.pipeline.store.queries.embedding_texts import TextCursor
from afterturn.pipeline.store.supersession import new_memory, place

START = datetime(2025, 3, 3, tzinfo=UTC)
COMMITTED_USERS = 1000
COPIED_TABLES = {
    **dict.fromkeys(("messages", "memories"), "number"),
    **dict.fromkeys(("evidence", "mentions"), "memory"),
    **dict.fromkeys(("message_words", "reply_words", "memory_words"), "rowid"),
}
"""Each with the column that holds a row's number."""
COPIED_NAMES = {"owner", "whose", "user", "session", "name", "id", "ref", "path"}
ROUNDS = 20
WIDTH = 64
ABOUT_NOW = (
    "Where do I live?",
    "What does the user prefer, short answers?",
    "Recommend a restaurant in Lisbon",
)
ABOUT_THE_PAST = (
    "What did I say on 3 March 2025?",
    "Where did I live before?",
)
"""These return old values: one after one change, and a full ten after many."""
QUESTIONS = ABOUT_NOW + ABOUT_THE_PAST


def statement(user, number, said, text, **fields):
    """A user's message, the reply to it, and the memory that it gives."""
    common = {"session": f"{user}-{number}", "user": user, "at": START + timedelta(minutes=number)}
    message = Source(role="user", content=said, id="said", **common)
    reply = Source(role="assistant", content="Noted, thanks.", id="reply", place=1, **common)
    citations = [Citation(message="said", quote=said)]
    candidate = Candidate(text=text, subject="user", single=True, citations=citations, **fields)
    return [message, reply], new_memory(candidate, [message])


def move(user, number):
    city = "Lisbon" if number == 0 else "".join("bdfgklmnpr"[int(n)] + "o" for n in str(number)).title()
    fields = {"attribute": "live in", "value": city, "entities": [city], "terms": ["home", "city", "where"]}
    said = f"I live in {city} now."
    return statement(user, number + 1, said, f"The user lives in {city}.", label="identity", **fields)


def preference(user):
    fields = {"attribute": "answer length", "value": "short", "label": "preference"}
    return statement(user, 0, "I prefer short answers.", "The user prefers short answers.", **fields)


def commit_users(store, count):
    sources, memories = [], []
    for user in (f"user{number}" for number in range(count)):
        for said, memory in (preference(user), move(user, 0)):
            name = f"{text_key(user + memory.text) % 16**12:012x}"
            sources += said
            memories.append(memory.but(id=name, path=f"memories/fact/{name}.md"))
    with store.writing() as writer:
        writer.commit(ChangeSet(stage="import", sources=sources, memories=memories))


def copy_users(store, copies):
    """Add so many copies of every user's rows to the index, each under names and numbers of its own."""
    with store.index.writing() as db:
        step = db.execute("SELECT max(number) FROM messages").fetchone()[0]
        for table, numbered in COPIED_TABLES.items():
            columns = [row["name"] for row in db.execute(f"PRAGMA table_info({table})")]
            columns = [numbered, *(name for name in columns if name != numbered)]
            values = [f"{name} || 'x' || ?1" if name in COPIED_NAMES else name for name in columns[1:]]
            db.executemany(
                f"INSERT INTO {table} ({', '.join(columns)}) "
                f"SELECT {numbered} + ?1, {', '.join(values)} FROM {table} WHERE {numbered} <= {step}",
                [(step * copy,) for copy in range(1, copies + 1)],
            )


def commit_statements(store, statements):
    with store.writing() as writer:
        writer.commit(ChangeSet(stage="intake", sources=[s for sources, _ in statements for s in sources]))
    commit_draft(store, lambda draft: [place(draft, memory) for _, memory in statements], stage="validate")


def random_vectors(_embedder, texts, _timeout):
    return np.random.default_rng(len(texts)).normal(size=(len(texts), WIDTH)).astype(np.float32) / WIDTH**0.5


def add_vectors(store, keys, count):
    """Equal texts share a vector, so `count` more stand in for those that real users' texts would have."""
    keys = [*keys, *range(count)]
    file = VectorFile(store.layout)
    file.start("random", bytes(4 * WIDTH))
    file.add(
        dict(zip(keys, map(bytes, random_vectors(None, keys, 0)), strict=True)), file.header().epoch, None
    )
    file.close()


def median_times(client, sizes, users, questions=QUESTIONS):
    """By size, the mean over the questions of each one's median."""
    seconds = defaultdict(list)
    for user, question, size in itertools.product(
        itertools.islice(itertools.cycle(users), ROUNDS), questions, sizes
    ):
        started = time.process_time()
        found = client.store(str(size)).recall(question, user=user)
        seconds[size, question].append(time.process_time() - started)
        assert not found.warnings
        assert question != QUESTIONS[0] or any("lives in" in item.text for item in found.items)
    return {size: statistics.mean(statistics.median(seconds[size, q]) for q in questions) for size in sizes}


def measure_users(home, sizes):
    with Client(home) as client:
        first = client.stores.for_writing("first")
        commit_users(first, COMMITTED_USERS)
        keys = {text_key(text) for _, _, text in TextCursor(first.index.db).fresh()}
        first.index.close()
        for size in sizes:
            shutil.copytree(first.layout.root, home / "stores" / str(size))
            store = client.stores.for_writing(str(size))
            copy_users(store, size // COMMITTED_USERS - 1)
            add_vectors(store, keys, 4 * size)
    users = [f"user{number}" for number in range(0, COMMITTED_USERS, 50)]
    for name, setting in (("keywords", ""), ("vectors", 'embedder = "random"')):
        (home / "afterturn.toml").write_text(setting)
        with Client(home) as client, patch.object(ConfiguredEmbedder, "embed", random_vectors):
            times = median_times(client, sizes, users)
        print(f"{name}: " + ", ".join(f"{size:,} users {1000 * times[size]:.2f} ms" for size in sizes))
        for smaller, size in itertools.pairwise(sizes):
            ratio = (times[size] / times[smaller]) ** (1 / math.log10(size / smaller))
            print(f"  {smaller:,} to {size:,}: {ratio:.2f} for each tenfold (target 1.3)")


def measure_changes(home, sizes):
    commits = defaultdict(list)
    with Client(home) as client:
        for size in sizes:
            store = client.stores.for_writing(str(size))
            statements = [preference("ada"), *(move("ada", number) for number in range(size + 1))]
            for first in range(0, len(statements), 20):
                commit_statements(store, statements[first : first + 20])
        times = median_times(client, sizes, ["ada"], ABOUT_NOW)
        history = median_times(client, sizes, ["ada"], ABOUT_THE_PAST)
        for further, size in itertools.product(range(1, 10), sizes):
            started = time.process_time()
            commit_statements(client.stores.for_writing(str(size)), [move("ada", size + further)])
            commits[size].append(time.process_time() - started)
    for size in sizes:
        commit, first_commit = (statistics.median(commits[n]) for n in (size, sizes[0]))
        print(
            f"{size:,} changes: recall {1000 * times[size]:.2f} ms, {times[size] / times[sizes[0]]:.2f} times "
            f"(target 2); of the past {history[size] / history[sizes[0]]:.2f} times; "
            f"a further change {1000 * commit:.1f} ms, {commit / first_commit:.2f} times"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["users", "changes"])
    parser.add_argument("--sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "users":
            measure_users(Path(scratch), arguments.sizes or [1000, 10_000, 100_000])
        else:
            measure_changes(Path(scratch), arguments.sizes or [1, 20, 2000])
