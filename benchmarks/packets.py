"""How much memlab adds to a context: real prompts after a compaction, and prompts on other subjects.

usage: python benchmarks/packets.py FOLDER [--show]

Replays FOLDER/claude-code/ through the Claude Code adapter, and asks each history of FOLDER's coding set the prompts
in quiet.txt. Exits with 1 if the real prompts get more than 1,500 characters on average.
"""

import argparse
import json
import lzma
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from replay import live
from sets import histories, load_history

from memlab import Conversation, Lab, Step, hookimpl

MOST = 1500


class Watch:
    """A plugin that notes each prompt once something has left the context."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    @hookimpl
    def memlab_step(self, conversation: Conversation, step: Step) -> None:
        if step.prompt and conversation.writer.meta("compacted_at"):
            self.steps.append(step)


def real_prompts(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.glob("claude-code/*.jsonl.xz")):
        rows = [json.loads(line) for line in lzma.decompress(path.read_bytes()).splitlines() if line.strip()]
        watch = Watch()
        with tempfile.TemporaryDirectory() as scratch, Lab(scratch, plugins=[watch], background=False) as lab:
            live(lab, "replay", rows, Path(scratch) / "transcript.jsonl")
        yield from ((step.prompt.text, step.packet.text if step.packet else "") for step in watch.steps if step.prompt)


def other_subjects(folder: Path) -> Iterator[tuple[str, str]]:
    prompts = Path(__file__).with_name("quiet.txt").read_text(encoding="utf-8").splitlines()[1:]
    for history in histories(folder, "coding"):
        with tempfile.TemporaryDirectory() as scratch, Lab(scratch) as lab:
            session = lab.session("history")
            load_history(session, history)
            for prompt in prompts:
                packet = session.recall(prompt)
                yield prompt, packet.text if packet else ""


def report(title: str, turns: list[tuple[str, str]], show: bool) -> float:
    if show:
        for prompt, packet in turns:
            print(f"> {prompt:.300}\n{packet or '(no packet)'}\n")
    sizes = [len(packet) for _, packet in turns]
    print(
        f"{title}: {len(sizes)} prompts, {mean(map(bool, sizes)):.1%} get a packet, {mean(sizes):.0f} characters each"
    )
    return mean(sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the sets")
    parser.add_argument("--show", action="store_true", help="print each real prompt and its packet")
    arguments = parser.parse_args()
    size = report("After a compaction", list(real_prompts(arguments.folder)), arguments.show)
    report("On other subjects", list(other_subjects(arguments.folder)), show=False)
    sys.exit(size > MOST)


if __name__ == "__main__":
    main()
