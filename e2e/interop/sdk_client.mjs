// An MCP client on the TypeScript SDK that knows nothing but the server's URL. It takes calls on stdin and answers on stdout.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

const [name, url] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } = name.endsWith("/sdk")
  ? { ...(await import(`${name}/client/index.js`)), ...(await import(`${name}/client/streamableHttp.js`)) }
  : await import(name);

const callback = createServer((_, response) => response.end("Authorized")).listen(0, "127.0.0.1");
await once(callback, "listening");
const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;

const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: name, redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"], token_endpoint_auth_method: "none" },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  invalidateCredentials: (what) => void delete kept[what],
  redirectToAuthorization: (page) => void ((kept.asked = true), console.error(`${page}\n`)),
};

const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode: "auto" } });
const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });

async function initialize() {
  const first = transport();
  const answered = once(callback, "request");
  await client.connect(first).catch((error) => {
    if (!kept.asked) throw error;
  });
  const answer = new URL((await answered)[0].url, redirectUrl).searchParams;
  await first.finishAuth(answer.get("code"), answer.get("iss"));
  await client.connect(transport());
  return { serverInfo: client.getServerVersion() };
}

const methods = { initialize, "tools/list": () => client.listTools(), "tools/call": (params) => client.callTool(params) };
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const outcome = await methods[method](params).then((result) => ({ result }), (error) => ({ error: { message: String(error) } }));
  console.log(JSON.stringify({ id, ...outcome }));
}
callback.close();
