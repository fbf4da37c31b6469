"""Machines that sync one project, each with a data folder and a clone of its own."""

from pathlib import Path

from rigs.events import assistant, files_holding, texts, user

from memlab import Lab
from memlab.sync.keys import Keys
from memlab.sync.objects import Objects
from memlab.sync.remote import Remote
from memlab.sync.setup import Setup


def clone(folder, address="https://example.com/team/shop.git"):
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/config").write_text(f'[remote "origin"]\n\turl = {address}\n')
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
    return folder


class Machine:
    def __init__(self, folder, name, author):
        self.name, self.author = name, author
        self.home = folder / name / "data"
        self.workspace = clone(folder / name / f"{name}-checkout")
        self.lab = Lab(self.home, background=False)

    def join(self, url, key_file):
        self.run(f"sync setup {url} --key-file {key_file} --author {self.author} --machine {self.name}")
        self.run("sync on")
        return self

    def session(self, id="(terminal)"):
        return self.lab.session(id, self.workspace)

    def attempt(self, line, session="(terminal)"):
        return self.session(session).command(line)

    def run(self, line, session="(terminal)"):
        result = self.attempt(line, session)
        assert result.ok, f"{self.name}: {line}: {result.display}"
        return result

    def sync(self):
        return self.run("sync").data

    def say(self, id, *said):
        """Add prompts and answers in turn."""
        session = self.session(id)
        start = session.conversation.store.position
        kinds = user, assistant
        session.ingest(kinds[n % 2](f"{id}-{self.name}-{n}", text) for n, text in enumerate(said, start))

    def ids(self):
        return sorted(manifest["id"] for _, manifest in self.lab.home.manifests())

    def id_of(self, id):
        """Find a conversation here by the id that it has on its own machine."""
        return next(one for one in self.ids() if one.partition("@")[0] == id)

    def texts(self, id=None):
        sessions = [self.session(one) for one in self.ids() if id in (None, one.partition("@")[0])]
        for session in sessions:
            session.conversation.refresh()
        return [text for session in sessions for text in texts(session)]

    def hide(self, id, words):
        self.run(f"forget preview {words}", self.id_of(id))
        return self.run("forget apply", self.id_of(id))

    def undo(self, id):
        return self.attempt("forget undo all", self.id_of(id))

    def purge(self, id, words):
        self.hide(id, words)
        return self.run("forget purge all", self.id_of(id))

    def delete(self, id):
        from memlab.privacy import delete

        delete.delete(self.lab.home, self.id_of(id), delete.families(self.lab.home))

    def notes(self, state="active"):
        """Map each note's words to its id."""
        return {note["text"]: note["id"] for note in self.run("notes").data["notes"] if note["state"] == state}

    def rules(self):
        return {rule["text"]: rule["id"] for rule in self.run("rules").data["rules"] if rule["state"] == "active"}

    def inbox(self):
        return self.run("inbox").data["items"]

    def packet(self, prompt):
        """Return what the model gets on the first prompt of a conversation, which is not stored."""
        session = self.session(f"asking-{len(self.lab.home.conversations)}")
        packet = session.pre_step([user("question", prompt)]).packet
        self.delete(session.id)
        return packet.text if packet else ""

    def holds(self, text):
        """Say whether any file of the data folder has the text. Reading a database's file drops SQLite's locks."""
        self.restart()
        return bool(files_holding(self.home, text))

    def restart(self):
        self.lab.close()
        self.lab = Lab(self.home, background=False)


class Team:
    def __init__(self, folder, url=None):
        self.folder = folder
        self.url = url or str(folder / "remote")
        self.machines = []
        self.key_files = {}

    def add(self, name, author="ada"):
        """The first person makes the key, and invites each of the others."""
        if author not in self.key_files:
            self.key_files[author] = self.folder / f"{author}.key"
            if self.machines:
                self.machines[0].run(f"sync invite {self.key_files[author]}")
        self.machines.append(Machine(self.folder, name, author))
        return self.machines[-1].join(self.url, self.key_files[author])

    def sync(self, rounds=2):
        for machine in self.machines * rounds:
            machine.sync()

    def objects(self, machine):
        """Open the project on the remote as this machine would."""
        setup = Setup.read(machine.lab.home)
        return Objects(Remote(setup.url), Keys.read(Path(setup.key_file), setup.author), setup.projects[0].token)

    def paths(self):
        remote = Remote(self.url)
        return remote.names("heads") + remote.names("packs")

    def content(self):
        """Decrypt every object on the remote, whether or not a head names it."""
        import zstandard

        objects = self.objects(self.machines[0])
        sealed = (objects.keys.decrypt(objects.remote.get(path)).partition(b"\n")[2] for path in self.paths())
        return b"".join(zstandard.decompress(one) for one in sealed if one).decode(errors="replace")

    def close(self):
        for machine in self.machines:
            machine.lab.close()
