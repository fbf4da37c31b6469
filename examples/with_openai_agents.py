"""memlab with the OpenAI Agents SDK. The model is the SDK's scripted stand-in; use yours instead."""

import tempfile

from agents import Agent, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message

from host_adapters.frameworks.openai_agents import with_memory
from memlab import Lab

set_tracing_disabled(True)
model = ScriptedModel([[assistant_message("Noted.")], [assistant_message("Here it is.")]])
agent = Agent(name="helper", model=model)

with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
    for prompt in ("Our staging cluster is harbour-7.", "Which staging cluster do we use?"):  # no history is passed on
        Runner.run_sync(**with_memory(agent, lab.session("chat")), input=prompt)
    print(model.calls[-1].input[-1]["content"])
