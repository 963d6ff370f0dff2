// The official TypeScript SDK's client: adds a cone, looks at it, and prints what it got.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { server, cone } = JSON.parse(process.argv[2]);
const client = new Client({ name: "TypeScript", version: "1" });
await client.connect(
  server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
    : new StdioClientTransport(server),
);
const { tools } = await client.listTools();
const made = await client.callTool({ name: "blender_create_object", arguments: cone });
const seen = await client.callTool({ name: "blender_look", arguments: { view: "VIEWPORT" } });
console.log(JSON.stringify({ tools: tools.length, report: JSON.parse(made.content[0].text), picture: seen.content[1].data }));
await client.close();
