"""browser-use's own Agent, which types into the shop's field: browser_use_type.py CDP_URL TEXT"""

import asyncio
import re
import sys

from browser_use import Agent, Browser
from browser_use.llm.views import ChatInvokeCompletion


class TypingModel:
    model = name = model_name = provider = "scripted"
    _verified_api_keys = True
    step = 0

    async def ainvoke(self, messages, output_format=None, **_):
        state = "".join(message.text for message in messages).rpartition("<browser_state>")[2]
        self.step += 1
        if self.step == 1:
            action = {"navigate": {"url": "https://shop.test/"}}
        elif self.step == 2:
            action = {"input": {"index": int(re.search(r"\[(\d+)\]<input\b", state).group(1)), "text": sys.argv[2]}}
        else:
            print("typed:", *re.findall(r"<input\b[^>]*value=([^>]*)", state))
            action = {"done": {"text": "", "success": True}}
        reply = {"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]}
        return ChatInvokeCompletion(completion=output_format.model_validate(reply), usage=None)


agent = Agent(task="Type.", llm=TypingModel(), browser=Browser(cdp_url=sys.argv[1]), use_judge=False)
asyncio.run(agent.run(max_steps=4))
