"""One conversation as the jobs and plugins see it: its store, settings and faults."""

import json
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from memlab.errors import MemlabError
from memlab.runtime.config import Control, Layer, combine
from memlab.runtime.faults import Faults, explain
from memlab.runtime.manifest import MANIFEST, read_manifest, tag_of
from memlab.runtime.project import Project, find_project
from memlab.runtime.resources import Resources
from memlab.runtime.settings import Settings
from memlab.store.changes import Change
from memlab.store.files import replace_file, stat
from memlab.store.record import Record, Source
from memlab.store.records import Store
from memlab.types import Budget

if TYPE_CHECKING:
    from memlab.runtime.home import Home

HOOK_PATIENCE = 0.25  # seconds that a hook waits for the write lock before it uses the spool


class Conversation:
    def __init__(self, home: "Home", id: str, folder: Path) -> None:
        self.home = home
        self.id = id
        self.folder = folder
        self.tag = tag_of(id)
        self.store = Store(folder)
        self.control = Control(folder / "control.json")
        self.faults = Faults(folder / "faults.jsonl", lambda: self.settings.records)
        self.resources = Resources()
        self.budget = Budget()
        self.unsaved: dict[str, Any] = {}  # values of `remember` that have not reached the database
        self.manifest: dict[str, Any] = {"id": id, "created": time.time(), "archives": True}
        self._manifest_path = folder / MANIFEST
        self._saved = read_manifest(self.folder)
        self.manifest |= self._saved
        self._settings: tuple[tuple[Layer, Layer], Settings] | None = None
        self._project: tuple[Layer, Project] | None = None
        self._busy_until = 0.0
        self._spooled: set[str] = set()  # those of `unsaved` that hold only until the spool is taken in
        self._told: set[str] = set()
        self._notices: list[str] = []

    def describe(self, **facts: Any) -> None:
        """Note what the host knows: workspace, host, archives, form, parent. None leaves a fact as it is."""
        if changed := {key: value for key, value in facts.items() if value not in (None, self.manifest.get(key))}:
            self.manifest |= changed
            self._settings = self._project = None

    @property
    def workspace(self) -> Path | None:
        return Path(self.manifest["workspace"]) if self.manifest.get("workspace") else None

    @property
    def project(self) -> Project | None:
        config = self.home.config.layer
        if self._project is None or self._project[0] is not config:
            if self.workspace is None:
                return None
            wanted = combine(config)
            known = self.manifest.get("project")
            self._project = config, find_project(self.workspace, wanted.folders, wanted.repo_files, known)
        return self._project[1]

    @property
    def settings(self) -> Settings:
        files = config, control = self.home.config.layer, self.control.layer
        if self._settings is None or self._settings[0] != files:
            form = f"{self.manifest.get('host', 'host')} settings form"
            project = self.project if config.projects else None
            settings = combine(
                config,
                Layer.read(form, f"The {form}", self.manifest.get("form", {}), "global"),
                *(config.of_project(project) if project else ()),
                control,
                None if self.manifest["archives"] else Layer("this host", {"mode": "recall-only"}),
                self.home.environment,
            )
            self._settings = files, settings
        return self._settings[1]

    @property
    def scopes(self) -> list[str]:
        """The names under which its pauses are kept: its own, then its project's, the present one first."""
        return [f"conversation {self.id}", *(project.scopes if (project := self.project) else ())]

    def submit(self, *changes: Change, events: int = 0) -> Literal["stored", "spooled", "lost", "skipped"]:
        """Write on a hook's path: soon, in order, and without raising. `events` says how many would be lost."""
        settings = self.settings
        if settings.project_off or self.home.environment.values or not (settings.enabled or self._saved):
            return "skipped"
        try:
            self.save_manifest()
            self._apply(changes, 0 if time.monotonic() < self._busy_until else HOOK_PATIENCE)
        except (MemlabError, sqlite3.Error, OSError) as error:
            fault = explain(error)
        else:
            return "stored"
        if fault.code == "store_too_new":
            self.faults.record("store", fault, lost=events)
            self.tell(f"memlab: {fault}")
            return "lost"
        self._busy_until = time.monotonic() + 1
        try:
            self.store.spool.put(changes)
        except OSError as error:
            self.faults.record("store", error, lost=events)
            self.tell(f"memlab is not recording. {explain(error)}")
            return "lost"
        self.faults.record("store", fault)
        if fault.code == "store_busy":
            self.later("drain", self._drain, delay=1)
        else:
            self.tell(f"memlab: {fault}")
        return "spooled"

    def remember(self, values: Mapping[str, Any], *changes: Change, events: int = 0) -> str:
        """Submit named JSON values with other changes. They hold in this process even where nothing is written."""
        outcome = self.submit(*changes, ("set_meta", {"values": values}), events=events)
        if outcome == "stored":
            for key in values:
                self.unsaved.pop(key, None)
        elif outcome != "lost":
            self.unsaved |= values
            self._spooled = self._spooled | set(values) if outcome == "spooled" else self._spooled - set(values)
        return outcome

    def remembered(self, key: str) -> Any:
        if key in self._spooled and not self.store.spool.waiting():
            self._spooled.discard(key)
            self.unsaved.pop(key, None)
        return self.unsaved[key] if key in self.unsaved else self.store.meta(key)

    def settle(self) -> None:
        """Before a read that should see everything: take in what waits in the spool, if the lock is free."""
        with suppress(MemlabError, sqlite3.Error, OSError):
            if self.store.spool.waiting() and not self.settings.no_store:
                self._apply([], HOOK_PATIENCE)

    def save_manifest(self) -> None:
        if (project := self.project) and self.manifest.get("project") != project.name:
            self.manifest["project"] = project.name
        if self.manifest != self._saved:
            changed = {key: value for key, value in self.manifest.items() if value != self._saved.get(key)}
            self.manifest |= read_manifest(self.folder) | changed  # another process may have added to it
            replace_file(self._manifest_path, json.dumps(self.manifest, indent=2) + "\n")
            self._saved = dict(self.manifest)

    def set_control(self, values: Mapping[str, Any]) -> None:
        """Change control.json; None unsets a key. Keeps the record of when memory was off."""
        if self.settings.project_off:
            raise MemlabError("project_off", "Memory is off for this whole project. `project on` turns it on.")
        self.control.update(values)
        self.save_manifest()
        if not self.settings.enabled:
            self.home.tombstones.pause(self.scopes[0])
        elif self.settings.records:
            self.home.tombstones.resume(self.scopes[0], time.time())

    def ask(self, hook: str, **arguments: Any) -> list[Any]:
        """Call a hook with this conversation. A plugin that fails is counted, and the others still run."""
        arguments["conversation"] = self
        answers = []
        for plugin in reversed(getattr(self.home.plugins.hook, hook).get_hookimpls()):
            with self.faults.guard(f"{hook.removeprefix('memlab_')} ({plugin.plugin_name})"):
                if (answer := plugin.function(*(arguments[name] for name in plugin.argnames))) is not None:
                    answers.append(answer)
        return answers

    def later(self, name: str, job: Callable[["Conversation"], object], delay: float = 0.0) -> None:
        """Run a job off the hook's path, once however often it is asked for meanwhile."""

        def guarded() -> None:
            with self.faults.guard(name):
                self.refresh()
                job(self)

        self.home.background.later((self.id, name), guarded, delay)

    def continued(self) -> list["Conversation"]:
        """The conversations that the user has continued here. The model sees nothing of them."""
        others = [self.home.conversation(id) for id in self.store.meta("continued") or ()]
        return [other for other in others if other.settings.enabled]

    def source(self, origin: str) -> Source | None:
        """What holds the records of a hit's origin, if this conversation may read them."""
        if not origin:
            return self.store
        stores = [other.store for other in self.continued() if other.tag == origin]
        return next(iter(stores or self.ask("memlab_source", origin=origin)), None)

    def locate(self, ref: str) -> tuple[Source, Record]:
        """The record behind an id that a packet, a receipt or the host gave."""
        ref = ref.strip("[]#\"'`,")
        for origin, _, name in (("", "", ref), ref.partition(":")):
            if name and (source := self.source(origin.lower())) and (record := source.by_ref(name)):
                return source, record
        raise MemlabError("not_found", f"This conversation has no record {ref!r:.40}. `recall <words>` shows ids.")

    def tell(self, line: str) -> None:
        """Show the user a line at the next chance, once."""
        if line not in self._told:
            self._told.add(line)
            self._notices.append(line)

    def notice(self) -> str | None:
        for problem in self.settings.problems:
            self.tell(f"memlab: {problem}")
        lines, self._notices = self._notices, []
        return "\n".join(lines) or None

    def refresh(self) -> None:
        """Before each use: count as open, and let go of files that another process has deleted or repaired."""
        self.home.use(self)
        with suppress(OSError):  # the read or write that follows reports it
            self.home.tombstones.db.refresh()
            if self.store.db.refresh():
                self.resources.close()
            if self._saved and not stat(self._manifest_path):
                self._saved = {}

    def close(self) -> None:
        """Close its files. They open again on the next use."""
        self.resources.close()
        self.store.db.close()

    def _apply(self, changes: Sequence[Change], patience: float) -> None:
        """Records that come out of the spool on the way are announced like any others."""
        if self.store.spool.waiting():
            with self.store.db.locked(patience):
                before = self.store.position
                self.store.apply([])
            if records := self.store.after(before):
                self.ask("memlab_stored", records=records)
        if changes:
            self.store.apply(changes, patience)

    def _drain(self, _: "Conversation") -> None:
        self.settle()
        if self.store.spool.waiting():
            self.later("drain", self._drain, delay=2)
