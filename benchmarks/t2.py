"""Recall with and without search by meaning, and what that costs.

usage: python benchmarks/t2.py FOLDER KEEP [--sets coding locomo] [--model NAME] [--speed]

KEEP is a memlab home that stays between runs, so that each passage is embedded once. Weights were chosen on the
histories at even positions ("tune"). Those at odd positions ("check") show how they carry over.
"""

import argparse
import os
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles

from rig import Server, python_start
from sets import HEADINGS, History, Score, histories, load_history, packets_for

from memlab import Lab, Session
from memlab.runtime.policy import Runtime

_SETS = ("coding", "locomo", "lifebench-zh")


def run(session: Session, line: str) -> dict:
    result = session.command(line)
    if not result.ok:
        sys.exit(result.display)
    return dict(result.data)


def mirrored(lab: Lab, name: str, history: History) -> Session:
    session = lab.session(name)
    if session.conversation.store.position:
        shutil.rmtree(session.conversation.folder / "index", ignore_errors=True)  # the ranker may have changed
        session.compacted()
    else:
        load_history(session, history)
    run(session, "t2 on")
    began = time.monotonic()
    added = run(session, "t2 backfill all")["added"]
    if added:
        print(f"{name}: {added} records mirrored in {time.monotonic() - began:.0f} s", file=sys.stderr)
    return session


def quality(lab: Lab, folder: Path, name: str) -> None:
    scores: dict[tuple[str, str], Score] = defaultdict(Score)
    for position, history in enumerate(histories(folder, name)):
        session = mirrored(lab, f"{name}-{position}", history)
        for search, switch in (("words", "off"), ("meaning", "on")):
            run(session, f"t2 {switch}")
            faults = run(session, "status")["faults"]["total"]
            packets = packets_for(session, history)
            if run(session, "status")["faults"]["total"] != faults:
                sys.exit(session.command("status").text)
            for part in ("all", "check" if position % 2 else "tune"):
                scores[search, part].add(history, packets)
    for (search, part), score in sorted(scores.items()):
        print(f"{name:14}{search:8}{part:7}{score.row()}", flush=True)


def prompt_hooks(lab: Lab, session: Session, prompts: list[str]) -> list[float]:
    """Round trips of Claude Code's prompt hook through `memlab serve`, once the second server has had time to start."""
    with Server(lab.home.path, session.id) as server:
        server.prompt(prompts[0])
        time.sleep(15)
        seconds = []
        for prompt in prompts:
            time.sleep(0.1)
            seconds.append(server.prompt(prompt)[0])
        return seconds


def speed(lab: Lab, folder: Path, name: str) -> None:
    """On the set's largest history. The hooks store their prompts, so they run in a copy of the conversation."""
    position, history = max(enumerate(histories(folder, name)), key=lambda pair: len(str(pair[1]["events"])))
    questions = [asked for one in histories(folder, name) for asked in one["questions"] if not asked.get("quiet")]
    prompts = [asked["text"] for asked in questions[:60]]
    original = mirrored(lab, f"{name}-{position}", history).conversation
    for search, switch in (("words", "off"), ("meaning", "on")):
        original.close()
        copy = original.folder.with_name(f"timed-{os.urandom(4).hex()}")
        shutil.copytree(original.folder, copy, ignore=shutil.ignore_patterns("manifest.json", "faults.jsonl"))
        session = lab.session(copy.name)
        run(session, f"t2 {switch}")
        seconds, unit = prompt_hooks(lab, session, prompts), python_start()
        status = run(session, "status")
        session.conversation.close()
        shutil.rmtree(copy)
        middle, slow = median(seconds), quantiles(seconds, n=10)[-1]
        print(
            f"{name:14}{search:8}median {middle * 1000:.1f} ms = {middle / unit:.2f} P, 90th percentile "
            f"{slow / unit:.2f} P; P = {unit * 1000:.1f} ms; {status['recalls']['injected']} of {len(prompts) + 1} "
            f"prompts got a packet; search {status['t2']['code']}, {status['faults']['total']} faults"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the sets")
    parser.add_argument("keep", type=Path, help="a memlab home for this benchmark alone, and for one model")
    parser.add_argument("--sets", nargs="+", default=_SETS)
    parser.add_argument("--model", help="instead of the default")
    parser.add_argument("--speed", action="store_true", help="time the prompt hook instead")
    arguments = parser.parse_args()
    with Lab(arguments.keep, runtime=Runtime.TERMINAL) as lab:  # where `backfill` does the work itself
        # Quality must not depend on how busy the machine is.
        lab.home.config.update({"t2_model": arguments.model, "deadline_ms": None if arguments.speed else 25_000})
        if not arguments.speed:
            print(f"{'set':14}{'search':8}{'part':7}" + HEADINGS)
        for name in arguments.sets:
            (speed if arguments.speed else quality)(lab, arguments.folder, name)


if __name__ == "__main__":
    main()
