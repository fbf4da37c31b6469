"""The redactor's speed, how its cost grows on hostile input, and what it masks in a folder of transcripts.

    python benchmarks/redaction.py [FOLDER]

FOLDER holds JSON Lines files (`*.jsonl` or `*.jsonl.xz`). All times are CPU times.
"""

import argparse
import json
import lzma
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from memlab.redact import MASK, redact

HOSTILE = (
    *("a", "\\", "\u200b", "\\u5bc6", "eyJaaaaaaaaaaaaaaaa.", "://a:", " -p", "bearer ", "密码是", "A" * 64 + "\n"),
    *("password=", 'password="', "password is ", "token: a ", "cookie: a=b; ", "-----END PRIVATE KEY-----"),
    *("password a1 ", "пароль ", 'SECRET || "', "echo a | sudo -S ", 'login("a", '),
    *(
        '{"name":"password","value":"',
        "kind: Secret\n",
        "a,password\n",
        "mnemonic orbit ",
        "1\t+a.b:1:%3D\n",
        '"a\\nb" ',
    ),
)


def seconds(texts: list[str]) -> float:
    """The best of three runs."""
    runs = []
    for _ in range(3):
        start = time.process_time()
        for text in texts:
            redact(text)
        runs.append(time.process_time() - start)
    return min(runs)


def throughput(label: str, texts: list[str]) -> None:
    megabytes = sum(len(text.encode(errors="replace")) for text in texts) / 1e6
    print(f"{label:32}{len(texts):7} texts{megabytes:7.1f} MB{megabytes / seconds(texts):7.1f} MB/s")


def growth() -> None:
    print("\nTime for 400,000 characters over time for 100,000: 4 is linear, 16 is quadratic")
    for unit in HOSTILE:
        small, large = (seconds([unit * (size // len(unit))]) for size in (100_000, 400_000))
        print(f"{unit[:26]!a:32}{large / small:5.1f}{large * 1000:9.0f} ms")


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def transcripts(folder: Path) -> None:
    lines = []
    for path in sorted([*folder.rglob("*.jsonl"), *folder.rglob("*.jsonl.xz")]):
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        lines += [line.decode() for line in data.splitlines() if line.strip()]
    if not lines:
        raise SystemExit(f"{folder} holds no *.jsonl or *.jsonl.xz file with a line in it")
    texts = list(dict.fromkeys(text for line in lines for text in strings(json.loads(line))))
    print()
    throughput("transcripts, as JSON lines", lines)
    throughput("transcripts, each string", texts)
    masks = [
        line[max(0, line.index(MASK) - 60) :][:120]
        for text in texts
        if (clean := redact(text)) != text
        for line in clean.splitlines()
        if MASK in line
    ]
    print(f"\n{len(masks)} lines with a mask", *dict.fromkeys(masks), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    code = [path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]
    log = "".join(
        f"2026-03-01T10:{n % 60:02}:07Z INFO GET /orders/{n} status=200 trace={n * 7919**3:016x} took={n % 97}ms\n"
        for n in range(200_000)
    )
    throughput("Python's standard library", code)
    throughput("a generated log", [log])
    throughput("the same with one secret", [f"{log}password=swordfish"])
    growth()
    if folder:
        transcripts(folder)


if __name__ == "__main__":
    main()
