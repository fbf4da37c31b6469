"""memlab in an agent loop of your own. The model is a stand-in that repeats its packet; put yours in `model`."""

import tempfile
from uuid import uuid4

from memlab import Event, Lab

WINDOW = 3  # this agent keeps only its latest messages


def model(request: list[str]) -> str:
    return request[-1] if request[-1].startswith("[memlab") else "Noted."


def chat(session, prompts):
    history = []
    for prompt in prompts:
        asked = Event(uuid4().hex, "user", prompt)
        history = [*history, asked][-WINDOW:]
        step = session.pre_step([asked], visible=[event.id for event in history])
        request = [step.replacements.get(event.id, event.text) for event in history]
        answer = Event(uuid4().hex, "assistant", model(request + ([step.packet.text] if step.packet else [])))
        session.ingest([answer])
        history.append(answer)
        print(f"> {prompt}\n{answer.text}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Lab(home) as lab:
        small_talk = ["Lunch is at noon.", "It may rain.", "Bring a coat."]
        chat(
            lab.session("chat"), ["Our staging cluster is harbour-7.", *small_talk, "Which staging cluster do we use?"]
        )
