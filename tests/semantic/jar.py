"""A small MCP memory server that can be told to misbehave: `jar.py CONTROL`, a folder.

It does what the file `mode` there says, and notes its process id and environment in `starts`. With `{folder}` in
the calls it keeps a JSON file in that folder, and otherwise in the control folder. It never erases its diary.
"""

import json
import os
import sys
import time
from pathlib import Path

control = Path(sys.argv[1])


def mode():
    return path.read_text() if (path := control / "mode").exists() else ""


def call(tool, folder=control, id="", text="", query=""):
    path = Path(folder) / "jar.json"
    held = json.loads(path.read_text()) if path.exists() else {}
    if mode() == f"crash on {tool}":
        sys.exit(f"out of cheese while busy with {text or query}")
    if mode() == f"hang on {tool}":
        (control / "hanging").touch()
        time.sleep(600)
    if mode() == f"refuse {tool}" or "poison" in text:
        return f"I refuse {query}"
    if tool == "ask":
        # Its one idea of meaning: a word and the same word backwards.
        words = {form for word in query.split() for form in (word, word[::-1])}
        found = [f"{id} INVENTED" for id, text in held.items() if words & set(text.split())]
        return "" if mode() == "amnesia" else "\n".join(found)
    if tool == "put":
        held[id] = text
        with (Path(folder) / "diary").open("a", encoding="utf-8") as diary:
            print(text, file=diary)
    elif mode() != "never drops":
        held.pop(id, None)
    (draft := path.with_suffix(f".{os.getpid()}")).write_text(json.dumps(held))
    draft.replace(path)
    return "ok"


with (control / "starts").open("a") as starts:
    print(json.dumps({"pid": os.getpid(), "env": dict(os.environ)}), file=starts)
if mode() == "crash on start":
    sys.exit("no cheese")
for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" not in request:
        continue
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "jar", "version": "1"}}
    elif request["method"] == "tools/list":
        names = ["put", "ask"] if mode() == "lacks a tool" else ["put", "ask", "drop"]
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
    else:
        answer = call(request["params"]["name"], **request["params"]["arguments"])
        result = {"content": [{"type": "text", "text": answer}], "isError": answer.startswith("I refuse")}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
