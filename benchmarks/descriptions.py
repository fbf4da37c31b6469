"""How often `sessions WORDS` finds the conversation that a description means.

usage: python benchmarks/descriptions.py FOLDER --cache CACHE [--misses]

FOLDER holds projects.jsonl.xz, which is stored in CACHE on the first run. descriptions.tsv has a project, a
conversation and a description on each line. They are model-labelled: written from the first requests and the last
answer of conversations that were drawn at random. Tune on the odd lines only; `--misses` shows no others.
"""

import argparse
import json
import lzma
import uuid
from collections import defaultdict
from pathlib import Path

from projects import event

from memlab import Lab
from memlab.finding.listing import list_conversations
from memlab.finding.reach import Reach


def id_of(project: str, conversation: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, project + conversation))


def build(folder: Path, cache: Path) -> None:
    with lzma.open(folder / "projects.jsonl.xz", "rt", encoding="utf-8") as lines, Lab(cache / "home") as lab:
        for project in map(json.loads, lines):
            workspace = cache / "projects" / project["name"]
            (workspace / ".git").mkdir(parents=True)
            events = defaultdict(list)
            for row in project["events"]:
                events[row["conversation"]].append(event(row))
            for name, own in events.items():
                lab.session(id_of(project["name"], name), workspace).ingest(own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--misses", action="store_true")
    given = parser.parse_args()
    cache = given.cache.resolve() / "descriptions"
    if not cache.exists():
        build(given.folder, cache)
    labels = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
    places = defaultdict(list)
    with Lab(cache / "home", background=False) as lab:
        for number, line in enumerate(labels, 1):
            project, conversation, words = line.split("\t")
            wanted = lab.session(id_of(project, conversation))
            with Reach.of_user(wanted.conversation) as reach:
                found = list_conversations(reach, words)
            ids = [one.id for one in found]
            place = ids.index(wanted.id) + 1 if wanted.id in ids else 1000
            places["odd lines" if number % 2 else "even lines (held out)"].append(place)
            if given.misses and number % 2 and place > 1:
                print(place, words, [one.title for one in found[:3]])
    for half, found_at in places.items():
        counts = (f"{sum(place <= most for place in found_at)} in the first {most}" for most in (1, 3, 8))
        print(f"{half}: {len(found_at)} descriptions, {', '.join(counts)}")


if __name__ == "__main__":
    main()
