"""Files an expense claim with the official MCP client: mcp_expense.py COMMAND...

With SHOW_FORMS set, it prints each form and fills it in with a line of its input.
"""

import asyncio
import json
import os
import re
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import ElicitResult


async def progress(_count, _total, message):
    print(f"progress: {message}")


async def show_form(_context, params):
    print(params.message, flush=True)
    return ElicitResult(action="accept", content={"answer": await asyncio.to_thread(input)})


async def file_claim(session):
    outline = ""

    async def act(name, **arguments):
        nonlocal outline
        result = await session.call_tool(name, arguments, progress_callback=progress)
        outline = result.content[0].text
        if result.isError:
            raise RuntimeError(outline)

    def ref(name):
        for found in re.finditer(r"\[(e\d+)[^[\n]*", outline):
            if name in found[0]:
                return found[1]
        raise LookupError(f"no {name} in: {outline}")

    await act("browser_open", url="https://expense.test/expenses/new")
    await act("browser_type", ref=ref("Purpose"), text="Customer visit")
    await act("browser_type", ref=ref("Amount"), text="284.50")
    await act("browser_choose", ref=ref("Approver"), option="Finance office")
    await act("browser_click", ref=ref("Save draft"))
    for claimed in ["e0", ref("Amount")]:
        claim = {"summary": "Ready", "fields": [{"ref": claimed, "value": "284.50"}]}
        handoff = (await session.call_tool("browser_handoff", claim)).structuredContent
        said = handoff.get("reason") or json.loads(handoff["evidence"].split("\n")[1])["fields"][0]["read_back"]
        print("handoff:", said)
    await act("browser_click", ref=ref("Submit for approval"))
    print(outline)


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:], env=dict(os.environ))
    forms = show_form if "SHOW_FORMS" in os.environ else None
    async with stdio_client(server) as streams, ClientSession(*streams, elicitation_callback=forms) as session:
        await session.initialize()
        await file_claim(session)


asyncio.run(main())
