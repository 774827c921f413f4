"""One long event that keeps restating five facts: the CPU time of all its stages, by the event's length."""

import argparse

from tests.benchmarks.inline_home import cpu_seconds, scratch_client
from tests.inline import drain, user

FACTS = [
    "I live in Lisbon.",
    "My favourite colour is green.",
    "I work at Acme.",
    "Our package manager is pnpm.",
    "I am allergic to peanuts.",
]
CITIES = [f"I live in {city}." for city in ("Lisbon", "Oslo", "Kyoto", "Lima", "Accra")]
CASES = {"five that agree": FACTS, "five that replace each other": CITIES}


def process(store, statements, length):
    store.turn_end([user(statements[number % 5]) for number in range(length)], session="long")
    drain()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=[1000, 4000, 10000])
    lengths = parser.parse_args().lengths
    with scratch_client() as client:
        for number, (case, statements) in enumerate(CASES.items()):
            process(client.store(f"warm-up-{number}"), statements, 10)
            seconds = [cpu_seconds(process, client.store(f"s{number}-{n}"), statements, n) for n in lengths]
            times = ", ".join(f"{took:.1f} s for {n:,}" for n, took in zip(lengths, seconds, strict=True))
            longer = lengths[-1] / lengths[0]
            print(f"{case}: {times}; {seconds[-1] / seconds[0]:.1f} times (target {1.2 * longer:g})")


if __name__ == "__main__":
    main()
