"""Measures the library on real manuals.

usage: python benchmarks/library.py FOLDER [SET...] [--prompts SETS]

FOLDER holds Debian 12's manuals, unpacked:

    apt-get download apache2-doc debian-reference-en git-doc postgresql-doc-15 python3.11-doc
    for deb in *.deb; do dpkg -x $deb FOLDER; done

The questions in questions/ are model-labelled: a model wrote one for each paragraph drawn at random that states a fact.
A row has the section, the question, and the keys of which any one shows the answer. A key is the digest of a few
words, with their number, so that none of the manual's text is kept here. The ranker was fitted on all but apache.

SETS holds projects.jsonl.xz. Its prompts have nothing to do with the manuals, and should get no passage.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import pypdfium2
from rig import Server, python_start
from sets import histories

from memlab import Lab, digest

SETS = {  # the questions, and the files in FOLDER/usr/share
    "git": ("git", "doc/git-doc/*.html"),
    "postgres": ("postgres", "doc/postgresql-doc-15/html/*.html"),
    "python": ("python", "doc/python3.11/html/[tfu][uas][tqi]*/*.html"),  # tutorial, faq and using
    "debian": ("debian", "debian-reference/*.html"),
    "debian-pdf": ("debian", "debian-reference/*.pdf"),
    "apache": ("apache", "doc/apache2-doc/manual/en/**/*.html"),
}
PAGES = "pages"  # the set that only adds a long PDF


def words(text):
    return re.findall(r"\w+", text.lower())


def holds(packet, key):
    length, wanted = key.split(":")
    said = words(packet)
    return any(digest(" ".join(said[at : at + int(length)]), 12) == wanted for at in range(len(said)))


def questions(name):
    lines = (Path(__file__).with_name("questions") / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [line.split("\t")[1:] for line in lines]


def add(session):
    clock, cpu = time.perf_counter(), time.process_time()
    result = session.command("library add .")
    assert result.ok, result.text
    return f"{time.perf_counter() - clock:.2f} s ({time.process_time() - cpu:.2f} s of CPU)", result.data["passages"]


def copy(files, folder):
    folder.mkdir()
    for path in files:
        target = folder / path.name
        if target.exists():
            target = folder / f"{path.parent.name}-{path.name}"
        target.write_bytes(path.read_bytes())


def measure(scratch, name, files, unrelated):
    asked = questions(SETS[name][0])
    copy(files, scratch / "book")
    with Lab(scratch / "home", background=False) as lab:
        session = lab.session("asking", scratch / "book")
        first, passages = add(session)
        time.sleep(2)  # files that had only just been written are looked into once more
        add(session)
        print(f"{name} ({len(files)} files): {passages:,} passages in {first}; unchanged {add(session)[0]}")
        texts = [packet_text(session, question) for question, *_ in asked]
        answered = sum(any(holds(text, key) for key in keys) for text, (_, *keys) in zip(texts, asked, strict=True))
        sizes = list(map(len, texts))
        print(f"  answered {answered} of {len(asked)}, silent on {sizes.count(0)}, {mean(sizes):,.0f} characters")
        if unrelated:
            sizes = [len(packet_text(session, prompt)) for prompt in unrelated]
            share = mean(map(bool, sizes))
            print(
                f"  {share:.1%} of {len(sizes):,} unrelated prompts got passages, {mean(sizes):.0f} characters a prompt"
            )
    time_hooks(scratch, [question for question, *_ in asked])


def packet_text(session, prompt):
    packet = session.recall(prompt)
    return packet.text if packet else ""


def time_hooks(scratch, prompts):
    """Time each prompt's whole hook through `memlab serve`, in turns with the book and in a project without it."""
    (scratch / "other").mkdir()
    times = {"book": [], "other": []}
    with Server(scratch / "home") as server:
        for number, prompt in enumerate(prompts):
            for folder, taken in times.items():
                server.session, server.cwd = f"{folder}-{number}", str(scratch / folder)
                server.prompt("Hello.")
                time.sleep(0.05)
                taken.append(server.prompt(prompt)[0])
    unit = python_start()
    with_book, without = (f"{median(taken) * 1000:.1f} ms ({median(taken) / unit:.2f} P)" for taken in times.values())
    print(f"  a question's hook: {with_book} at the median; {without} in a project without the book")


def thousand_pages(scratch, source):
    (scratch / "book").mkdir()
    with pypdfium2.PdfDocument(source) as manual, pypdfium2.PdfDocument.new() as book:
        while len(book) < 1000:
            book.import_pages(manual, list(range(min(len(manual), 1000 - len(book)))))
        book.save(scratch / "book/book.pdf")
    with Lab(scratch / "home", background=False) as lab:
        print("a PDF of 1,000 pages:", add(lab.session("adding", scratch / "book"))[0])


def real_prompts(folder):
    events = (event for history in histories(folder, "projects") for event in history["events"])
    return list(dict.fromkeys(event["text"] for event in events if event["kind"] == "user"))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=[*SETS, PAGES])
    parser.add_argument("--prompts", type=Path)
    given = parser.parse_args()
    manuals = given.folder / "usr/share"
    unrelated = real_prompts(given.prompts) if given.prompts else []
    for name in given.sets:
        with tempfile.TemporaryDirectory() as scratch:
            if name == PAGES:
                thousand_pages(Path(scratch), manuals / "debian-reference/debian-reference.en.pdf")
            else:
                measure(Path(scratch), name, sorted(manuals.glob(SETS[name][1])), unrelated)


if __name__ == "__main__":
    main()
