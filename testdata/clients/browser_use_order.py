"""browser-use's own Agent: browser_use_order.py AGENT_OPTIONS ELEMENT...

A stand-in model clicks each element of the shop's page, and prints what it is shown next.
"""

import asyncio
import json
import re
import sys

from browser_use import Agent
from browser_use.llm.views import ChatInvokeCompletion


def index_of(element_id, state):
    match = re.search(rf"\[(\d+)\]<\w+ [^>]*\bid={element_id}\b", state)
    return match and int(match.group(1))


def script():
    state = yield {"navigate": {"url": "https://shop.test/"}}
    for element in sys.argv[2:]:
        while not index_of(element, state):
            state = yield {"wait": {"seconds": 1}}
        state = yield {"click": {"index": index_of(element, state)}}
        print(f"{element}: {' '.join(state.split())}")
    yield {"done": {"text": "", "success": True}}


class ScriptedModel:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True
    steps = None

    async def ainvoke(self, messages, output_format=None, **_):
        if self.steps is None:
            self.steps = script()
            action = next(self.steps)
        else:
            prompt = "".join(message.text for message in messages)
            action = self.steps.send(prompt.rpartition("<browser_state>")[2].partition("</browser_state>")[0])
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)


async def main():
    agent = Agent(task="Order tea.", llm=ScriptedModel(), use_judge=False, **json.loads(sys.argv[1]))
    history = await agent.run(max_steps=15)
    print("errors:", [error for error in history.errors() if error])
    try:
        await asyncio.wait_for(asyncio.Event().wait(), 0.5)
    except asyncio.TimeoutError:
        print("missing: timed out")


asyncio.run(main())
