"""Carries out `sync on` and `sync off`."""

import re
from contextlib import suppress
from dataclasses import asdict, replace
from typing import NamedTuple

from memlab.changing import change_setting, project_of
from memlab.errors import MemlabError
from memlab.i18n import tr, trn
from memlab.privacy import reserve
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Runtime, Write
from memlab.sync import background, report, run, waiting
from memlab.sync.last_run import RemoteError
from memlab.sync.objects import BadObject, Listing, Objects
from memlab.sync.remote import Remote
from memlab.sync.replica import plain_name, utf8
from memlab.sync.setup import Link, Setup
from memlab.types import CommandResult

_LOCAL_NAME = re.compile(r"(?:repo|workspace)::(.*)@[0-9a-f]+", re.DOTALL)
_YES = "--yes"
_MOST_NAMED = 10


def question(conversation: Conversation, rest: str) -> str:
    setup = Setup.require(conversation.home)
    link = _link(conversation, setup, rest)
    if link in setup.projects:
        return ""
    return "\n".join([*_preview(conversation, setup, link).lines, tr("Turn sync on for this project?")])


def turn_on(conversation: Conversation, rest: str) -> CommandResult:
    """A host and the console ask nothing, so there the command only shows what would go until it has --yes."""
    home = conversation.home
    setup = Setup.require(home)
    link = _link(conversation, setup, rest.removesuffix(_YES).strip())
    if link in setup.projects:
        return CommandResult(
            tr("Sync is already on for {name}.", name=link.name), {"name": link.name, "changed": False}
        )
    runtime = conversation.policy.runtime
    preview = _Preview([], {})
    if runtime is not Runtime.TERMINAL:  # which has shown it
        preview = _preview(conversation, setup, link)
    if runtime not in (Runtime.TERMINAL, Runtime.LIBRARY) and not rest.endswith(_YES):
        ask = tr("Nothing was changed. To agree, run `{command}`.", command=" ".join(["sync on", *rest.split(), _YES]))
        return CommandResult("\n".join([*preview.lines, ask]), preview.data, "needs_confirmation")
    if _starts_sharing(conversation):
        change_setting(conversation, "project", "share", True)
    with Setup.edit(home) as setup:
        setup.projects = [*(one for one in setup.projects if one.token != link.token), link]
    lines = [tr("Sync is now on for {name}.", name=link.name), *preview.lines]
    lines.append(tr("`sync` runs it now. A host that is running does so by itself, every few minutes."))
    background.wake(home)
    return CommandResult("\n".join(lines), {**preview.data, "name": link.name, "changed": True})


def turn_off(conversation: Conversation, _: str) -> CommandResult:
    project = project_of(conversation)
    with reserve.released(conversation.home), Setup.edit(conversation.home) as setup:
        link = report.link_of(conversation, setup)
        if link is None or not link.on:
            return CommandResult(tr("Sync is already off for {name}.", name=project.name), {"changed": False})
        link.on = False
    lines = [
        tr("Sync is now off for {name}.", name=link.name),
        tr("What was sent and what has arrived stays. What you forget of it still leaves the remote."),
    ]
    return CommandResult("\n".join(lines), {"name": link.name, "changed": True})


class _Preview(NamedTuple):
    lines: list[str]
    data: dict[str, object]


def _link(conversation: Conversation, setup: Setup, chosen: str) -> Link:
    """A project is known by its git remote or the name that the user gave it, and else by its folder's name."""
    project = project_of(conversation)
    conversation.policy.require(Write.CONTENT)
    if chosen.startswith("-"):
        raise MemlabError("usage", tr("Usage: `sync on [name]`."))
    linked = report.link_of(conversation, setup)
    if linked and chosen in ("", linked.name):
        return replace(linked, on=True)
    if linked:
        raise MemlabError("usage", tr("This project is synced as {name}, and keeps that name.", name=linked.name))
    local = _LOCAL_NAME.fullmatch(project.name)
    name = chosen or (local[1] if local else project.name)
    name = utf8(name)[:200]
    for other in setup.projects:
        if other.name == name:
            message = tr(
                "{folder} is synced as {name} already. Give this project another name with `sync on NAME`.",
                folder=other.workspace,
                name=name,
            )
            raise MemlabError("name_taken", message)
    return Link(name, run.read_keys(setup).token(f"project {name}"), str(conversation.workspace), project.name)


def _starts_sharing(conversation: Conversation) -> bool:
    """What arrives is read through sharing. A user who has turned that off is not overruled."""
    return "share" not in conversation.settings.sources


def _preview(conversation: Conversation, setup: Setup, link: Link) -> _Preview:
    replicas = waiting.replicas(conversation.home, setup, [link, replace(setup.everywhere, on=True)])
    own, everywhere = map(waiting.waiting, replicas)
    lines = [
        tr(
            "The project {name} goes to {url}, encrypted. Everybody with the key can read it.",
            name=link.name,
            url=setup.url,
        ),
        tr("To be sent now: {amounts}. What is recorded from then on follows.", amounts=report.amounts(own)),
    ]
    if everywhere.notes or everywhere.rules:
        lines.append(tr("Also, of what holds in every project: {amounts}.", amounts=report.amounts(everywhere)))
    if own.kept_back:
        lines.append(
            trn(
                "{n} conversation is off or private, and stays here.",
                "{n} conversations are off or private, and stay here.",
                own.kept_back,
            )
        )
    lines.append(tr("`memlab sessions` lists the conversations, and `share here off` keeps one back."))
    if _starts_sharing(conversation):
        lines.append(tr("Sharing is turned on too, so that the project's conversations recall each other."))
    elif not conversation.settings.share:
        lines.append(tr("Sharing is off, so the model gets none of the conversations that arrive until `share on`."))
    lines += _other_names(conversation, setup, link)
    return _Preview(lines, {"sends": asdict(own), "sends_for_every_project": asdict(everywhere)})


def _other_names(conversation: Conversation, setup: Setup, link: Link) -> list[str]:
    """A folder without a git remote may have another name here, so say what the remote has."""
    keys = run.read_keys(setup)
    names = []
    with suppress(RemoteError):  # the first sync reports it
        remote = Remote(setup.url)
        heads = Listing.of(remote).heads
        if link.token in heads:
            return [trn("{n} machine syncs it already.", "{n} machines sync it already.", len(heads[link.token]))]
        tokens = heads.keys() - {one.token for one in [*setup.projects, setup.everywhere]}
        for token in sorted(tokens)[:_MOST_NAMED]:
            machine, (name, *_) = next(iter(heads[token].items()))
            with suppress(BadObject):
                names.append(plain_name(Objects(remote, keys, token).get_head(machine, name)["project"]))
    if not names:
        return []
    return [
        tr("It is new to the remote, which has: {names}. `sync on NAME` joins one of those.", names=", ".join(names))
    ]
