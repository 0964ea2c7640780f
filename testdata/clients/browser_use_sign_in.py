"""browser-use's own Agent: browser_use_sign_in.py CDP_URL

A stand-in model signs in with placeholders, and prints what it is shown next.
"""

import asyncio
import re
import sys

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion


def index_of(element_id, state):
    match = re.search(rf"\[(\d+)\]<\w+ [^>]*\b(?:id|name|type)={element_id}\b", state)
    return match and int(match.group(1))


def script():
    state = yield [{"navigate": {"url": "https://app.test/form"}}]
    while not index_of("go", state):
        state = yield [{"wait": {"seconds": 1}}]
    parts = ("user", "password")
    typing = [{"input": {"index": index_of(part, state), "text": f"sallyport-app-{part}"}} for part in parts]
    state = yield [*typing, {"click": {"index": index_of("go", state)}}]
    while "Welcome" not in state:
        state = yield [{"wait": {"seconds": 1}}]
    print("shown:", " ".join(state.split()))
    yield [{"done": {"text": "", "success": True}}]


class ScriptedModel:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True
    steps = None

    async def ainvoke(self, messages, output_format=None, **_):
        if self.steps is None:
            self.steps = script()
            actions = next(self.steps)
        else:
            prompt = "".join(message.text for message in messages)
            actions = self.steps.send(prompt.rpartition("<browser_state>")[2].partition("</browser_state>")[0])
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": actions}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)


async def main():
    agent = Agent(task="Sign in.", llm=ScriptedModel(), browser=Browser(cdp_url=sys.argv[1]), use_judge=False)
    history = await agent.run(max_steps=10)
    print("errors:", [error for error in history.errors() if error])


asyncio.run(main())
