"""The project and the settings in force for one conversation, worked out again when a file or a fact changes."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from memlab.errors import MemlabError
from memlab.runtime import pauses
from memlab.runtime.config import Control, Layer, combine, run_switch
from memlab.runtime.home import Home
from memlab.runtime.manifest import Manifest
from memlab.runtime.project import Project
from memlab.runtime.settings import Settings
from memlab.store.tombstones import EVERYWHERE


class Layers:
    def __init__(self, home: Home, manifest: Manifest, control: Control) -> None:
        self._home = home
        self._manifest = manifest
        self._control = control
        self._run_switch = home.environment
        self.has_tools = True  # whether the run offers memlab's tools to the model
        self._workspace: Path | None = None
        self._cwd: Path | None = None
        self._config: Layer | None = None  # what the projects below were found with
        self._project: Project | None = None
        self._visited: dict[Path, Project] = {}
        self._settings: tuple[object, Settings] | None = None

    def set_run_switch(self, word: str, source: str) -> None:
        self._run_switch = run_switch(word, source)

    def enter(self, folder: Path) -> None:
        """Note the folder that the agent is in now. Memory is off for as long as that folder's project is."""
        self._cwd = folder

    @property
    def workspace(self) -> Path | None:
        if self._workspace is None and self._manifest.get("workspace"):
            self._workspace = Path(self._manifest["workspace"])
        return self._workspace

    @property
    def project(self) -> Project | None:
        workspace = self.workspace
        config = self._current_config()
        if workspace and self._project is None:
            self._project = self._home.projects.find(workspace, combine(config), self._manifest.get("project"))
            self._manifest.describe(project=self._project.name)
        return self._project

    def move_to(self, project: str) -> None:
        """Name the project of a conversation whose folder cannot tell. It is saved with the next write."""
        self._manifest.describe(project=project)
        self._project = None

    def project_at(self, folder: Path) -> Project:
        """Find the project of a folder that the agent has gone into."""
        config = self._current_config()
        if folder not in self._visited:
            self._visited[folder] = self._home.projects.find(folder.expanduser().resolve(), combine(config))
        return self._visited[folder]

    @property
    def project_is_let_in(self) -> bool:
        """Whether config.toml switches the project on, which counts while memory is off everywhere else."""
        return any(layer.values.get("enabled") for layer in self._project_layers())

    @property
    def wider_offs(self) -> list[str]:
        """The scopes of the switches that turn this conversation off, unless it has an `on` that was said later."""
        scopes = []
        if self._home.config.layer.values.get("enabled") is False and not self.project_is_let_in:
            scopes.append(EVERYWHERE)
        if self._manifest.get("form", {}).get("enabled") is False:
            scopes.append(pauses.form_scope(self._manifest.get("host")))
        return scopes

    @property
    def settings(self) -> Settings:
        project = self.project
        config, control = self._home.config.layer, self._control.layer
        let_in = bool(control.values.get("enabled")) and self._is_let_in()
        inputs = config, control, project, let_in, self._run_switch, self.has_tools, self._cwd, self._manifest.revision
        if self._settings is None or self._settings[0] != inputs:
            self._settings = inputs, self._combine(config, control, let_in)
        return self._settings[1]

    def settings_without(self, key: str) -> Settings:
        """Work out what would be in force if the conversation had no value of its own for this key."""
        return self._combine(self._home.config.layer, self._control.layer.without(key), self._is_let_in())

    def _combine(self, config: Layer, control: Layer, let_in: bool) -> Settings:
        source = f"{self._manifest.get('host', 'host')} settings form"
        form = Layer.read(source, source, self._manifest.get("form", {}), "global")
        form_off = form.values.pop("enabled", None) is False  # a form can switch off, but overrides no other `off`
        layers = [config, form, *self._project_layers()]
        if form_off:
            layers.append(Layer(source, {"enabled": False}))
        if config.projects and self._cwd and config.switched_off(self.project_at(self._cwd).names):
            layers.append(Layer("project", {"enabled": False}))
        if control.values.get("enabled") and not let_in:
            control = control.without("enabled")
        layers.append(control)
        if not self._manifest["archives"]:
            layers.append(Layer("this host", {"mode": "recall-only"}))
        if not self.has_tools:
            layers.append(Layer("this run", {"tools": False}))
        return combine(*layers, self._run_switch)

    def _is_let_in(self) -> bool:
        with suppress(MemlabError, sqlite3.Error, OSError):  # in doubt it is off
            return pauses.is_let_in(self._home, pauses.conversation_scope(self._manifest["id"]), self.wider_offs)
        return False

    def _project_layers(self) -> list[Layer]:
        return self._home.config.layer.of_project(self.project) if self.project else []

    def _current_config(self) -> Layer:
        config = self._home.config.layer
        if config is not self._config:
            self._config, self._project, self._visited = config, None, {}
        return config
