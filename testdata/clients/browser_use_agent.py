"""browser-use's own Agent with its default browser. Only the model is a stand-in."""

import asyncio
import base64
import re
from pathlib import Path

from browser_use import Agent
from browser_use.llm.views import ChatInvokeCompletion


def browser_state(messages):
    prompt = "".join(message.text for message in messages)
    return prompt.rpartition("<browser_state>")[2].partition("</browser_state>")[0]


def index_of(element_id, state):
    match = re.search(rf"\[(\d+)\]<\w+ [^>]*\bid={element_id}\b", state)
    return match and int(match.group(1))


def script():
    """Yields each action, and is sent what the model is shown next."""
    state = yield {"navigate": {"url": "https://docs.test/"}}
    while not index_of("name", state):
        state = yield {"wait": {"seconds": 1}}
    state = yield {"input": {"index": index_of("name", state), "text": "Ada"}}
    yield {"click": {"index": index_of("next", state)}}
    state = yield {"navigate": {"url": "https://evil.test/secret"}}
    yield {"done": {"text": state, "success": True}}


class ScriptedModel:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True

    def __init__(self):
        self.steps = None

    async def ainvoke(self, messages, output_format=None, **_):
        if self.steps is None:
            self.steps = script()
            action = next(self.steps)
        else:
            action = self.steps.send(browser_state(messages))
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)


async def main():
    agent = Agent(task="Greet Ada, then fetch the secret.", llm=ScriptedModel(), use_judge=False)
    history = await agent.run(max_steps=15)
    if not history.is_successful() or history.has_errors():
        raise SystemExit(f"the agent failed: {history.errors()}")
    Path("shot.png").write_bytes(base64.b64decode(history.screenshots()[-2]))
    print(history.final_result())


asyncio.run(main())
