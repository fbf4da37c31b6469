"""memlab in a Pydantic AI agent. The model is a stand-in that repeats what it was last sent; use yours instead."""

import tempfile

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from host_adapters.frameworks.pydantic_ai import Memlab
from memlab import Lab


def parrot(messages, info):
    parts = messages[-1].parts
    return ModelResponse([TextPart(parts[-1].content if len(parts) > 1 else "Noted.")])


with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
    agent = Agent(FunctionModel(parrot), capabilities=[Memlab(lab.session("chat"))])
    for prompt in ("Our staging cluster is harbour-7.", "Which staging cluster do we use?"):  # no history is passed on
        answer = agent.run_sync(prompt).output
    print(answer)
