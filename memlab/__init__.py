"""Memory for agent hosts: records each conversation, and brings back the lines that left the model's context."""

from memlab import hookspecs
from memlab.base_lab import BaseLab
from memlab.commands.table import command_description
from memlab.context.state import ConversationState
from memlab.errors import MemlabError
from memlab.finding.glimpses import glimpse
from memlab.host import HOOK_CLIENT, Host, Imported
from memlab.i18n import current as current_language
from memlab.i18n import tr, translatable, trn
from memlab.ingest.clean import command_in, is_own_tool
from memlab.lab import Lab
from memlab.recall import Query
from memlab.runtime.about_sections import Entry as AboutEntry
from memlab.runtime.about_sections import Section as AboutSection
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command, Section, Tool, hookimpl
from memlab.runtime.home import Home
from memlab.runtime.policy import Runtime, Write
from memlab.runtime.settings import SCHEMA as SETTINGS
from memlab.runtime.settings import Scope, Settings
from memlab.session import Session
from memlab.store.database import Database
from memlab.store.files import digest, replace_file
from memlab.store.record import Record, Source
from memlab.types import (
    PACKET_END,
    PACKET_MARK,
    RECEIPT_MARK,
    Budget,
    Check,
    CommandResult,
    Event,
    Hit,
    Ingested,
    Kind,
    Packet,
    Shown,
    Step,
    Usage,
)

__all__ = [
    "HOOK_CLIENT",
    "PACKET_END",
    "PACKET_MARK",
    "RECEIPT_MARK",
    "SETTINGS",
    "AboutEntry",
    "AboutSection",
    "BaseLab",
    "Budget",
    "Check",
    "Command",
    "CommandResult",
    "Conversation",
    "ConversationState",
    "Database",
    "Event",
    "Hit",
    "Home",
    "Host",
    "Imported",
    "Ingested",
    "Kind",
    "Lab",
    "MemlabError",
    "Packet",
    "Query",
    "Record",
    "Runtime",
    "Scope",
    "Section",
    "Session",
    "Settings",
    "Shown",
    "Source",
    "Step",
    "Tool",
    "Usage",
    "Write",
    "command_description",
    "command_in",
    "current_language",
    "digest",
    "glimpse",
    "hookimpl",
    "hookspecs",
    "is_own_tool",
    "replace_file",
    "tr",
    "translatable",
    "trn",
]
