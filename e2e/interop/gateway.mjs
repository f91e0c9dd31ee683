// Lists the tools with the official TypeScript client, then makes the call on each line of its input.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createInterface } from "node:readline";

const client = new Client({ name: "gateway-test", version: "1" });
const requestInit = { headers: { Authorization: `Bearer ${process.env.COUNTERSIGN_TOKEN}` } };
await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", process.env.COUNTERSIGN_URL), { requestInit }));
console.log(JSON.stringify(await client.listTools()));
for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await client.callTool(JSON.parse(line))));
}
await client.close();
