// Drives `agent acp` with the protocol's official client, and prints each message after its sender's name.
// TestACPInterop gives it the program, a repository and an image, and scripts the model.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const [program, cwd, image] = process.argv.slice(1);
const agent = spawn(program, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const sent = new PassThrough();
const received = agent.stdout.pipe(new PassThrough());
createInterface({ input: sent }).on("line", (line) => console.log("client", line));
createInterface({ input: agent.stdout }).on("line", (line) => console.log("agent", line));
sent.pipe(agent.stdin);

let updates = [];
let onUpdate = () => {};
const seen = (kind) => JSON.stringify(updates.filter((u) => u.sessionUpdate === kind));

await client({ name: "interop" })
  .onNotification("session/update", ({ params }) => {
    updates.push(params.update);
    onUpdate(params.update);
  })
  .onRequest("session/request_permission", ({ params }) => ({
    outcome: { outcome: "selected", optionId: params.options.find((o) => o.kind === "allow_once").optionId },
  }))
  .connectWith(ndJsonStream(Writable.toWeb(sent), Readable.toWeb(received)), async (connection) => {
    const started = await connection.request("initialize", { protocolVersion: PROTOCOL_VERSION });
    assert.equal(started.protocolVersion, 1);
    const mcpServers = [{ name: "own", command: program, args: ["mcp"], env: [] }];
    const { sessionId, modes } = await connection.request("session/new", { cwd, mcpServers });
    assert.deepEqual(modes.availableModes.map((m) => m.id), ["agent", "plan", "chat"]);
    const prompt = async (text, ...more) =>
      (await connection.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] })).stopReason;

    const link = { type: "resource_link", name: "a.go", uri: `file://${cwd}/a.go` };
    assert.equal(await prompt("work", link, { type: "image", mimeType: "image/png", data: image }), "end_turn");
    assert.match(seen("available_commands_update"), /"undo"/);
    assert.match(seen("tool_call"), /"kind":"edit"/);
    assert.match(seen("tool_call_update"), /"newText":"package b\\n"/);
    assert.match(seen("tool_call_update"), /waits until the model has read/);
    assert.match(seen("agent_message_chunk"), /No loose ends/);

    onUpdate = (u) => u.sessionUpdate === "tool_call" && connection.notify("session/cancel", { sessionId });
    assert.equal(await prompt("wait"), "cancelled");
    onUpdate = () => {};

    await connection.request("session/close", { sessionId });
    updates = [];
    await connection.request("session/load", { sessionId, cwd, mcpServers: [] });
    assert.match(seen("user_message_chunk"), /work.*wait/);
    await connection.request("session/set_mode", { sessionId, modeId: "chat" });
    assert.equal(await prompt("/plan go on"), "end_turn");
    assert.match(seen("current_mode_update"), /"plan"/);
    assert.match(seen("agent_message_chunk"), /Loaded\./);
  });

agent.stdin.end();
assert.deepEqual(await once(agent, "exit"), [0, null]);
