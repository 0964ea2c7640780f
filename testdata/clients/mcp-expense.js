// Files an expense claim with the official MCP client: mcp-expense.js COMMAND...
// With SHOW_FORMS set, it prints each form and fills it in with a line of its input.
import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "expense", version: "1" });
if (process.env.SHOW_FORMS) {
  client.registerCapabilities({ elicitation: {} });
  client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
    console.log(params.message);
    const [line] = await once(process.stdin, "data");
    process.stdin.pause();
    return { action: "accept", content: { answer: String(line).trim() } };
  });
}
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools(); // From here on the client checks each result against its schema.

const onprogress = ({ message }) => console.log(`progress: ${message}`);
const attempt = (name, input) => client.callTool({ name, arguments: input }, undefined, { onprogress });
let outline = "";

async function act(name, input) {
  const { isError, content } = await attempt(name, input);
  if (isError) throw new Error(content[0].text);
  outline = content[0].text;
}

function ref(name) {
  const found = [...outline.matchAll(/\[(e\d+)[^[\n]*/g)].find(([text]) => text.includes(name));
  if (!found) throw new Error(`no ${name} in: ${outline}`);
  return found[1];
}

await act("browser_open", { url: "https://expense.test/expenses/new" });
await act("browser_type", { ref: ref("Purpose"), text: "Customer visit" });
await act("browser_type", { ref: ref("Amount"), text: "284.50" });
await act("browser_choose", { ref: ref("Approver"), option: "Finance office" });
await act("browser_click", { ref: ref("Save draft") });
for (const claimed of ["e0", ref("Amount")]) {
  const { structuredContent } = await attempt("browser_handoff", { summary: "Ready", fields: [{ ref: claimed, value: "284.50" }] });
  console.log(`handoff: ${structuredContent.reason ?? JSON.parse(structuredContent.evidence.split("\n")[1]).fields[0].read_back}`);
}
await act("browser_click", { ref: ref("Submit for approval") });
console.log(outline);
await client.close();
