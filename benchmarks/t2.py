"""Recall with and without the shipped T2, and what T2 costs.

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
from sets import History, Score, histories, load_history, packets_for

from memlab import Lab, Session

_SETS = ("coding", "locomo", "lifebench-zh")
_FIGURES = ("answer", "evidence", "noise", "chars")


def run(session: Session, line: str) -> dict:
    if not (result := session.command(line)).ok:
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
    if added := run(session, "t2 backfill all")["added"]:
        print(f"{name}: {added} records mirrored in {time.monotonic() - began:.0f} s", file=sys.stderr)
    return session


def quality(lab: Lab, folder: Path, name: str) -> None:
    scores: dict[tuple[str, str], Score] = defaultdict(Score)
    for position, history in enumerate(histories(folder, name)):
        session = mirrored(lab, f"{name}-{position}", history)
        for tier, switch in (("T1", "off"), ("T1+T2", "on")):
            run(session, f"t2 {switch}")
            faults = run(session, "status")["faults"]["total"]
            packets = packets_for(session, history)
            if run(session, "status")["faults"]["total"] != faults:
                sys.exit(session.command("status").text)
            for part in ("all", "check" if position % 2 else "tune"):
                scores[tier, part].add(history, packets)
    for (tier, part), score in sorted(scores.items()):
        figures = score.figures()
        cells = (f"{figures[key]:.{0 if key == 'chars' else 3}f}" if key in figures else "" for key in _FIGURES)
        print(f"{name:14}{tier:8}{part:7}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def prompt_hooks(lab: Lab, session: Session, prompts: list[str]) -> list[float]:
    """Round trips of Claude Code's prompt hook through `memlab serve`, once T2 has had time to start."""
    with Server(lab.home.path, session.id) as server:
        server.prompt(prompts[0])
        time.sleep(15)
        return [server.prompt(prompt)[0] for prompt in prompts if not time.sleep(0.1)]


def speed(lab: Lab, folder: Path, name: str) -> None:
    """On the set's largest history. The hooks store their prompts, so they run in a copy of the conversation."""
    position, history = max(enumerate(histories(folder, name)), key=lambda pair: len(str(pair[1]["events"])))
    questions = [asked for one in histories(folder, name) for asked in one["questions"] if not asked.get("quiet")]
    prompts = [asked["text"] for asked in questions[:60]]
    original = mirrored(lab, f"{name}-{position}", history).conversation
    for tier, switch in (("T1", "off"), ("T1+T2", "on")):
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
            f"{name:14}{tier:8}median {middle * 1000:.1f} ms = {middle / unit:.2f} P, 90th percentile "
            f"{slow / unit:.2f} P; P = {unit * 1000:.1f} ms; {status['recalls']['injected']} of {len(prompts) + 1} "
            f"prompts got a packet; tier {status['t2']['tier']}, {status['faults']['total']} faults"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the sets")
    parser.add_argument("keep", type=Path, help="a memlab home for this benchmark alone, and for one model")
    parser.add_argument("--sets", nargs="+", default=_SETS)
    parser.add_argument("--model", help="instead of the default")
    parser.add_argument("--speed", action="store_true", help="time the prompt hook instead")
    arguments = parser.parse_args()
    with Lab(arguments.keep, background=False) as lab:
        lab.home.progress = lambda done, total: None  # as at the command line, `backfill` then does the work itself
        # Quality must not depend on how busy the machine is.
        lab.home.config.update({"t2_model": arguments.model, "deadline_ms": None if arguments.speed else 25_000})
        if not arguments.speed:
            print(f"{'set':14}{'tiers':8}{'part':7}" + "".join(f"{figure:>10}" for figure in _FIGURES))
        for name in arguments.sets:
            (speed if arguments.speed else quality)(lab, arguments.folder, name)


if __name__ == "__main__":
    main()
