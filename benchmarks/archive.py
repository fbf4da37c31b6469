"""What archiving saves: replays histories through `pre_step`, with a request after each prompt and tool result.

usage: python benchmarks/archive.py FOLDER_OF_SETS
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import sets

from memlab import Lab

CACHED = 0.1  # the price of a character in an unchanged prefix


def replay(events, mode):
    """Characters sent, their cost, and the seconds of each tool step. With no mode, memlab takes no part."""
    context, previous, pending = {}, [], []
    sent, cost, seconds = 0, 0.0, []
    with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
        session = lab.session("replay")
        session.command(f"mode {mode}" if mode else "off")
        for event in events:
            context[event.id] = event.text
            pending.append(event)
            if event.kind not in ("user", "tool_result"):
                continue
            if mode:
                start = time.perf_counter()
                step = session.pre_step(pending)
                seconds += [time.perf_counter() - start] if event.kind == "tool_result" else []
                context |= step.replacements | ({step.packet.id: step.packet.text} if step.packet else {})
            request, pending = list(context.values()), []
            same = next((at for at, old in enumerate(previous) if old != request[at]), len(previous))
            sent += sum(map(len, request))
            cost += CACHED * sum(map(len, request[:same])) + sum(map(len, request[same:]))
            previous = request
    return sent, cost, seconds


def main(folder):
    histories = [list(map(sets.event, history["events"])) for history in sets.histories(Path(folder), "coding")]
    plain = [replay(events, None) for events in histories]
    print(
        "| mode | characters sent | cost | both, as a mean of histories | tool step: median, slowest |\n"
        + "|---" * 5
        + "|"
    )
    for mode in ("step", "turn"):
        runs = [replay(events, mode) for events in histories]
        total = [sum(run[at] for run in runs) / sum(run[at] for run in plain) for at in (0, 1)]
        mean = [sum(run[at] / base[at] for run, base in zip(runs, plain, strict=True)) / len(runs) for at in (0, 1)]
        seconds = [one for run in runs for one in run[2]]
        timing = f"{median(seconds) * 1000:.2f} ms, {max(seconds) * 1000:.1f} ms"
        print(f"| {mode} | {total[0]:.3f} | {total[1]:.3f} | {mean[0]:.3f}, {mean[1]:.3f} | {timing} |")


if __name__ == "__main__":
    main(sys.argv[1])
