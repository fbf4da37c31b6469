"""From a prompt to a packet. The index and the ranker are loaded only when there is something to search."""

from memlab.recall.packet import compose, render
from memlab.recall.pipeline import find
from memlab.recall.query import Query
from memlab.recall.reasons import explain, highlights
from memlab.recall.recent import head_and_tail, task_query

__all__ = ["Query", "compose", "explain", "find", "head_and_tail", "highlights", "render", "task_query"]
