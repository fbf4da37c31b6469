"""Plays a seeded random history of writing, forgetting and syncing on three machines, and checks where it ends."""

import random
from itertools import count


class History:
    """The laptop and the desktop are Ada's, and the tower is Bob's. It keeps its own account of what must be left."""

    def __init__(self, team, seed):
        self.team = team
        self.random = random.Random(seed)
        self.machines = [team.add("laptop"), team.add("desktop"), team.add("tower", "bob")]
        self.numbers = count(1000)
        self.homes = {}  # each conversation's machine
        self.words = {}  # each record's conversation
        self.hidden = {machine.name: {} for machine in self.machines}  # each word with its id there
        self.erased = {machine.name: set() for machine in self.machines}  # words and conversations
        self.private = set()
        self.saved_by = {}  # for the words of each note, the person who began it
        self.deleted_notes = set()

    def play(self, steps):
        actions = {self.say: 5, self.sync: 8, self.hide: 2, self.undo: 2, self.purge: 1, self.delete: 0.4}
        actions |= {self.switch: 1, self.remember: 1, self.correct: 2, self.resolve: 1, self.delete_note: 0.4}
        for action in self.random.choices(list(actions), list(actions.values()), k=steps):
            action(self.random.choice(self.machines))
        self.team.sync(3)

    def sync(self, machine):
        machine.sync()

    def say(self, machine):
        own = [id for id, home in self.homes.items() if home is machine and not self._is_deleted(id)]
        id = self.random.choice([*own, *own, f"c{next(self.numbers)}"])
        words = [f"word{next(self.numbers)}" for _ in range(2)]
        self.homes[id] = machine
        self.words |= dict.fromkeys(words, id)
        machine.say(id, *words)

    def hide(self, machine):
        for word in self._one_of(machine.texts()):
            id = machine.id_of(self.words[word])
            self.hidden[machine.name][word] = id, machine.hide(self.words[word], word).data["ids"][0]

    def undo(self, machine):
        for word in self._one_of(self.hidden[machine.name]):
            id, ref = self.hidden[machine.name][word]
            if id in machine.ids() and machine.attempt(f"forget undo {ref}", id).ok:
                del self.hidden[machine.name][word]

    def purge(self, machine):
        for word in self._one_of(machine.texts()):
            id = machine.id_of(self.words[word])
            ref = machine.run(f"forget preview {word}", id).data["records"][0]["id"]
            machine.run(f"forget purge {ref}", id)
            self.erased[machine.name].add(word)

    def delete(self, machine):
        for id in self._one_of(machine.ids()):
            machine.delete(id.partition("@")[0])
            self.erased[machine.name].add(id.partition("@")[0])

    def switch(self, machine):
        for id in self._one_of(id for id in machine.ids() if "@" not in id and self._is_untouched_elsewhere(id)):
            machine.run("share here on" if id in self.private else "share here off", id)
            self.private ^= {id}

    def remember(self, machine):
        word = f"note{next(self.numbers)}"
        machine.run(f"remember {word}")
        self.saved_by[word] = machine.author, word

    def correct(self, machine):
        notes = machine.notes()
        for old in self._one_of(notes):
            new = f"note{next(self.numbers)}"
            machine.run(f"correct {notes[old]} {new}")
            self.saved_by[new] = self.saved_by[old]

    def resolve(self, machine):
        conflicts = [note["id"] for item in machine.inbox() if item["kind"] == "conflict" for note in item["notes"]]
        for id in conflicts[:1]:
            machine.run(f"inbox resolve {id}")

    def delete_note(self, machine):
        notes = machine.notes()
        for word in self._one_of(notes):
            sides = [other for other in notes if self.saved_by[other] == self.saved_by[word]]
            if self.saved_by[word][0] == machine.author and len(sides) == 1:
                machine.run(f"notes delete {notes[word]}")
                self.deleted_notes.add(self.saved_by[word])

    def check(self):
        remote = self.team.content()
        for machine in self.machines:
            expected = [word for word in self.words if self._is_shown(machine, word)]
            assert sorted(machine.texts()) == expected, machine.name
        for word, id in self.words.items():
            owner = self.homes[id]
            assert (word in remote) == (self._is_shown(owner, word) and id not in self.private), word
        gone = [word for word, id in self.words.items() if self._by_owner(self.erased, word)]
        gone += [word for word, note in self.saved_by.items() if note in self.deleted_notes]
        assert not [word for word in gone if word in remote or any(one.holds(word) for one in self.machines)]

        notes = [set(machine.notes()) for machine in self.machines]
        assert notes[0] == notes[1] == notes[2]
        assert {self.saved_by[word] for word in notes[0]} == set(self.saved_by.values()) - self.deleted_notes
        assert [machine.sync()["requests"] for machine in self.machines] == [1, 1, 1]

        newcomer = self.team.add("newcomer", "cy")
        newcomer.sync()
        assert sorted(newcomer.texts()) == [word for word in self.words if word in remote]
        assert set(newcomer.notes()) == notes[0]

    def _is_shown(self, machine, word):
        id = self.words[word]
        if self._by_owner(self.erased, word) or self._by_owner(self.hidden, word):
            return False
        if word in self.hidden[machine.name] or {word, id} & self.erased[machine.name]:
            return False
        return id not in self.private or self.homes[id] is machine

    def _by_owner(self, lists, word):
        id = self.words[word]
        owners = [one for one in self.machines if one.author == self.homes[id].author]
        return any(word in lists[one.name] or id in lists[one.name] for one in owners)

    def _is_deleted(self, id):
        return any(id in self.erased[one.name] for one in self.machines if one.author == self.homes[id].author)

    def _is_untouched_elsewhere(self, id):
        """What another machine has hidden in a copy can no longer be brought back once the copy is gone."""
        others = [one for one in self.machines if one is not self.homes[id]]
        return not any(self.words[word] == id for one in others for word in self.hidden[one.name])

    def _one_of(self, choices):
        listed = sorted(choices)
        return self.random.sample(listed, min(1, len(listed)))
