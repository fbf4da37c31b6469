"""From a prompt to a packet. The index and the ranker are loaded only when there is something to search."""

from memlab.recall.packet import compose, render
from memlab.recall.pipeline import find
from memlab.recall.query import Query, task_query
from memlab.recall.reasons import explain, highlights

__all__ = ["Query", "compose", "explain", "find", "highlights", "render", "task_query"]
