"""memlab in a LangChain agent. The model is a stand-in that repeats what it was last sent; use yours instead."""

import tempfile

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel

from host_adapters.frameworks.langchain import MemlabMiddleware
from memlab import Lab


class Parrot(SimpleChatModel):
    _llm_type = "parrot"

    def _call(self, messages, *more, **options):
        return messages[-1].text if len(messages) > 1 else "Noted."

    def bind_tools(self, tools, **options):
        return self


with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
    agent = create_agent(Parrot(), middleware=[MemlabMiddleware(lab.session("chat"))])
    for prompt in ("Our staging cluster is harbour-7.", "Which staging cluster do we use?"):  # no history is passed on
        answer = agent.invoke({"messages": [prompt]})["messages"][-1].text
    print(answer)
