"""The project and the settings in force for one conversation, worked out again when a file or a fact changes."""

from pathlib import Path

from memlab.runtime.config import Control, Layer, combine, run_switch
from memlab.runtime.home import Home
from memlab.runtime.manifest import Manifest
from memlab.runtime.project import Project
from memlab.runtime.settings import Settings


class Layers:
    def __init__(self, home: Home, manifest: Manifest, control: Control) -> None:
        self._home = home
        self._manifest = manifest
        self._control = control
        self._run_switch = home.environment
        self._cwd: Path | None = None
        self._project: tuple[object, Project] | None = None
        self._settings: tuple[object, Settings] | None = None

    def set_run_switch(self, word: str, source: str) -> None:
        self._run_switch = run_switch(word, source)

    def enter(self, folder: Path) -> None:
        """Note the folder that the agent is in now."""
        self._cwd = folder

    @property
    def project(self) -> Project | None:
        workspace = self._manifest.get("workspace")
        if not workspace:
            return None
        config = self._home.config.layer
        if self._project is None or self._project[0] != (config, workspace):
            found = self._home.projects.find(Path(workspace), combine(config), self._manifest.get("project"))
            self._manifest.describe(project=found.name)
            self._project = (config, workspace), found
        return self._project[1]

    @property
    def settings(self) -> Settings:
        config, control = self._home.config.layer, self._control.layer
        project = self.project
        inputs = config, control, self._run_switch, self._manifest.revision
        if self._settings is None or self._settings[0] != inputs:
            form = f"{self._manifest.get('host', 'host')} settings form"
            settings = combine(
                config,
                Layer.read(form, f"The {form}", self._manifest.get("form", {}), "global"),
                *(config.of_project(project) if project else ()),
                control,
                None if self._manifest["archives"] else Layer("this host", {"mode": "recall-only"}),
                self._run_switch,
            )
            self._settings = inputs, settings
        return self._settings[1]
