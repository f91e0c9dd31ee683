// A Model Context Protocol client on the TypeScript SDK. It reads one tool call per line and prints each result.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const client = new Client({ name: "main-job", version: "1" });
await client.connect(
  new StreamableHTTPClientTransport(new URL("/mcp", process.env.COUNTERSIGN_URL), {
    requestInit: { headers: { Authorization: `Bearer ${process.env.COUNTERSIGN_TOKEN}` } },
  }),
);
const offered = (await client.listTools()).tools.map((tool) => tool.name);

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  if (!offered.includes(call.name)) throw new Error(`the SDK lists no tool ${call.name}`);
  console.log(JSON.stringify((await client.callTool(call)).structuredContent));
}
await client.close();
