"""Measures the library: python benchmarks/library.py FOLDER

FOLDER holds Debian 12's manuals, unpacked:

    apt-get download debian-reference-en git-doc postgresql-doc-15 python3.11-doc
    for deb in *.deb; do dpkg -x $deb FOLDER; done

The questions in questions/ are model-labelled: a model wrote one for each paragraph drawn at random that states a fact.
A row has the section, the question, and the keys of which any one shows the answer. A key is the digest of a few
words, with their number, so that none of the manual's text is kept here. The ranker was fitted on all but debian.
"""

import re
import statistics
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import pypdfium2

from memlab import Event, Lab, digest

SETS = [
    ("git", "usr/share/doc/git-doc", "*.html"),
    ("postgres", "usr/share/doc/postgresql-doc-15/html", "*.html"),
    ("python", "usr/share/doc/python3.11/html", "[tfu][uas][tqi]*/*.html"),  # tutorial, faq and using
    ("debian", "usr/share/debian-reference", "*.html"),
    ("debian", "usr/share/debian-reference", "*.pdf"),
]
numbers = count()


def words(text):
    return re.findall(r"\w+", text.lower())


def holds(packet, key):
    length, wanted = key.split(":")
    said = words(packet)
    return any(digest(" ".join(said[at : at + int(length)]), 12) == wanted for at in range(len(said)))


def questions(name):
    lines = (Path(__file__).with_name("questions") / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t")[1:] for line in lines]


def timed(action):
    """Return the result, and the seconds by the clock and of CPU."""
    clock, cpu = time.perf_counter(), time.process_time()
    result = action()
    return result, time.perf_counter() - clock, time.process_time() - cpu


def add(session):
    result, clock, cpu = timed(lambda: session.command("library add ."))
    assert result.ok, result.text
    return f"{clock:.2f} s ({cpu:.2f} s of CPU)", result.data["passages"]


def copy(files, folder):
    folder.mkdir()
    for path in files:
        target = folder / path.name
        if target.exists():
            target = folder / f"{path.parent.name}-{path.name}"
        target.write_bytes(path.read_bytes())


def measure(scratch, name, files):
    copy(files, scratch / "book")
    with Lab(scratch / "home", background=False) as lab:
        session = lab.session("asking", scratch / "book")
        first, passages = add(session)
        add(session)  # files that had only just been written are looked into once more
        print(f"{name} ({len(files)} {files[0].suffix}): {passages:,} passages in {first}; unchanged {add(session)[0]}")
        answered, sizes, times = 0, [], []
        for question, *keys in questions(name):
            packet, seconds, _ = timed(lambda question=question: session.recall(question))
            text = packet.text if packet else ""
            answered += any(holds(text, key) for key in keys)
            sizes.append(len(text))
            times.append(seconds * 1000)
        print(
            f"  answered {answered} of {len(sizes)}, silent on {sizes.count(0)}, {statistics.mean(sizes):,.0f} "
            f"characters; recall {statistics.median(times):.1f} ms at the median"
        )
        for prompt in (questions(name)[0][0], "Rename the helper and update its callers", "commit this"):
            with_book, without = (step_time(lab, folder, prompt) for folder in (scratch / "book", scratch))
            print(f"  step {with_book:.1f} ms, {without:.1f} ms in another project: {prompt}")


def step_time(lab, workspace, prompt):
    times = []
    for _ in range(15):
        session = lab.session(f"timed-{next(numbers)}", workspace)
        session.pre_step([Event("hello", "user", "Hello.")])
        times.append(timed(lambda session=session: session.pre_step([Event("u", "user", prompt)]))[1])
    return statistics.median(times) * 1000


def thousand_pages(scratch, source):
    (scratch / "book").mkdir()
    with pypdfium2.PdfDocument(source) as manual, pypdfium2.PdfDocument.new() as book:
        while len(book) < 1000:
            book.import_pages(manual, list(range(min(len(manual), 1000 - len(book)))))
        book.save(scratch / "book/book.pdf")
    with Lab(scratch / "home", background=False) as lab:
        print("a PDF of 1,000 pages:", add(lab.session("adding", scratch / "book"))[0])


if __name__ == "__main__":
    manuals = Path(sys.argv[1])
    for name, folder, pattern in SETS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), name, sorted((manuals / folder).glob(pattern)))
    with tempfile.TemporaryDirectory() as scratch:
        thousand_pages(Path(scratch), manuals / "usr/share/debian-reference/debian-reference.en.pdf")
