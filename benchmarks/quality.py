"""Recall quality with default settings, beside bm25s under the same cap.

usage: python benchmarks/quality.py FOLDER [--sets coding locomo] [--packets OUT]

Weights were chosen on the histories at even positions ("tune"). Those at odd positions ("check") show how they carry
over.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import bm25s
import Stemmer
from bm25s.stopwords import STOPWORDS_EN
from sets import CAP, HEADINGS, NAMES, History, Score, histories, load_history, packets_for

from memlab import Lab

_PASSAGE = 400
_stemmer = Stemmer.Stemmer("english")


def memlab_packets(history: History) -> list[str]:
    with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
        session = lab.session("history")
        load_history(session, history)
        return packets_for(session, history)


def _tokens(text: str) -> list[str]:
    words = [word for word in re.findall(r"[a-z0-9_]{2,}", text.lower()) if word not in STOPWORDS_EN]
    return [*_stemmer.stemWords(words), *re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)]


def bm25s_packets(history: History) -> list[str]:
    """Passages of 400 characters, stems, stop words and Han pairs. Its packets are filled, and spend none on labels."""
    texts = [f"{fields.get('author', '')} {fields['text']}".strip() for fields in history["events"]]
    passages = [text[start : start + _PASSAGE] for text in texts for start in range(0, len(text), _PASSAGE)]
    ranker = bm25s.BM25()
    ranker.index([_tokens(passage) for passage in passages], show_progress=False)
    packets = []
    for question in history["questions"]:
        packet = ""
        tokens = _tokens(question["text"])
        if tokens:
            scores = ranker.get_scores(tokens)
            for best in scores.argsort()[:-101:-1]:
                if scores[best] > 0 and len(packet) + len(passages[best]) < CAP:
                    packet += passages[best] + "\n"
        packets.append(packet)
    return packets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds the sets")
    parser.add_argument("--sets", nargs="+", default=NAMES)
    parser.add_argument("--packets", type=Path, help="write memlab's packets to <set>.jsonl in this folder")
    arguments = parser.parse_args()
    print(f"{'set':14}{'ranker':8}{'part':7}" + HEADINGS)
    for name in arguments.sets:
        scores: dict[tuple[str, str], Score] = defaultdict(Score)
        lines = []
        for position, history in enumerate(histories(arguments.folder, name)):
            ours = memlab_packets(history)
            scores["memlab", "all"].add(history, ours)
            scores["memlab", "check" if position % 2 else "tune"].add(history, ours)
            scores["bm25s", "all"].add(history, bm25s_packets(history))
            lines.append(json.dumps(ours) + "\n")
        for (ranker, part), score in sorted(scores.items(), reverse=True):
            print(f"{name:14}{ranker:8}{part:7}{score.row()}", flush=True)
        if arguments.packets:
            arguments.packets.mkdir(parents=True, exist_ok=True)
            (arguments.packets / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
