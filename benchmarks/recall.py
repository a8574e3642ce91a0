"""Recall through every interface, beside mem0 and LangGraph's store, with one model and no LLM.

Each file is a JSON list of `{name, memories, questions}`. A memory is `{text, created,
generated_by}`, and a question is `{question, evidence}`, where `evidence` lists positions in
`memories`. A question with no evidence has no answer.
"""

import argparse
import json
import logging
import tempfile
import time
import warnings
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from statistics import mean, median

from benchmarks.interfaces import INTERFACES, core
from solid_memory import get_plugins
from solid_memory.index.languages import language_of
from solid_memory.recall import ranking

HERE = Path(__file__).parent


@cache
def remembered(model):
    return cache(model._embed)


@contextmanager
def reusing_vectors(sets):
    """Embed each stored text only once for all interfaces. Queries are embedded every time."""
    is_other = any(language_of(each["memories"][0]["text"]) for each in sets)
    model = get_plugins().find("embedders", "multilingual" if is_other else "minilm")()
    model._embed = remembered(model)
    yield
    del model._embed


def measure(interface, sets, k):
    """Return the mean share of evidence found, the median time, and the empty replies' share."""
    shares, silent, times = [], [], []
    for each in sets:
        with ExitStack() as stack:
            with reusing_vectors(sets):
                ask = interface(
                    each["memories"], stack.enter_context(tempfile.TemporaryDirectory()), stack
                )
            for question in each["questions"]:
                began = time.perf_counter()
                found = ask(question["question"], k)
                times.append(time.perf_counter() - began)
                if question["evidence"]:
                    shares.append(mean(at in found for at in question["evidence"]))
                else:
                    silent.append(not found)
    nothing = f" ({sum(silent)} of {len(silent)} empty)" if silent else ""
    return f"{100 * mean(shares):5.1f} {1000 * median(times):5.1f} ms{nothing}"


def row(name, interface, files, k):
    print(f"{name:<30}", *(measure(interface, sets, k) for sets in files), sep=" | ", flush=True)


def languages():
    """Print how often the right fact comes first among twelve, by the languages of the two."""
    directions = {
        "in one language": lambda other: (other, other),
        "English question": lambda other: ("en", other),
        "English facts": lambda other: (other, "en"),
    }
    for group in json.loads((HERE / "languages.json").read_bytes())["groups"]:
        with ExitStack() as stack:
            asks = {
                language: core([{"text": text} for text in facts], ":memory:", stack)
                for language, facts in group["facts"].items()
            }
            for name, direction in directions.items():
                firsts = [
                    asks[stored](question, 1) == [at]
                    for asked, stored in map(direction, asks.keys() - {"en"})
                    for at, question in enumerate(group["questions"][asked])
                ]
                print(f"{group['name']:<10}{name:<18}{100 * mean(firsts):5.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", default=[HERE / "facts.json"])
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--only", default="", help="the interfaces whose names hold this")
    parser.add_argument("--standalone", action="store_true", help="drop dates and conversations")
    parser.add_argument("--ablate", action="store_true", help="leave out each signal in turn")
    parser.add_argument("--languages", action="store_true", help="run the set of 14 languages")
    arguments = parser.parse_args()
    logging.getLogger("mem0").setLevel(logging.ERROR)
    warnings.simplefilter("ignore", UserWarning)
    if arguments.languages:
        languages()
        return
    files = [json.loads(file.read_bytes()) for file in arguments.files]
    for each in (each for sets in files for each in sets if arguments.standalone):
        each["memories"] = [{"text": turn["text"]} for turn in each["memories"]]
    print(f"{f'recall@{arguments.k}':<30}", *(f"{f.stem:<14}" for f in arguments.files), sep=" | ")
    for name, weight in dict(ranking.WEIGHTS).items() if arguments.ablate else ():
        ranking.WEIGHTS[name] = 0
        row(f"without {name}", core, files, arguments.k)
        ranking.WEIGHTS[name] = weight
    for name, interface in () if arguments.ablate else INTERFACES.items():
        if arguments.only in name:
            row(name, interface, files, arguments.k)


if __name__ == "__main__":
    main()
