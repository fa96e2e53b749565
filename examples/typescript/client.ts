// A session, a file and a tool, from TypeScript. Start `fuelbox serve`, then run `npm install && npm start`.

import { EventSourceParserStream } from "eventsource-parser/stream";
import createClient from "openapi-fetch";
import type { components, paths } from "./fuelbox.js";

type Schemas = components["schemas"];

const api = createClient<paths>({ baseUrl: process.env.FUELBOX_URL ?? "http://127.0.0.1:8750" });
api.use({
  async onResponse({ response }) {
    if (!response.ok) throw new Error(await response.text());
  },
});

const prices: Record<string, number> = { tea: 2.5, cake: 4 };
const tools = [
  {
    name: "price",
    description: "What an item costs.",
    input_schema: { type: "object", properties: { item: { type: "string" } }, required: ["item"] },
  },
];

async function answer({ id, input }: Schemas["Call"]) {
  const value = prices[input.item as string];
  const body = value === undefined ? { error: "no such item" } : { value };
  await api.POST("/v1/calls/{id}", { params: { path: { id } }, body });
}

/** Runs a turn as a stream of events, and answers its calls as they come. */
async function runWithTools(id: string, code: string): Promise<Schemas["Outcome"]> {
  const { data: stream } = await api.POST("/v1/sessions/{id}/executions", {
    params: { path: { id } },
    body: { code, tools },
    headers: { Accept: "text/event-stream" },
    parseAs: "stream",
  });
  const events = stream!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { event, data } of events) {
    if (event === "call") answer(JSON.parse(data)).catch(console.error);
    if (event === "outcome") return JSON.parse(data);
    if (event === "error") throw new Error(data);
  }
  throw new Error("the stream broke off");
}

const { id } = (await api.POST("/v1/sessions", { body: { notebook: true } })).data!;
await api.PUT("/v1/sessions/{id}/files/{path}", {
  params: { path: { id, path: "order.txt" } },
  body: "tea\ncake\ntea\n",
  bodySerializer: (text) => text,
});

const priced = await runWithTools(id, "import asyncio\ncosts = await asyncio.gather(*map(price, open('order.txt').read().split()))");
console.log(priced.status, priced.calls.length, "calls");

const { data: total } = await api.POST("/v1/sessions/{id}/executions", {
  params: { path: { id } },
  body: { code: "print(sum(costs), file=open('total.txt', 'w'), flush=True)\nmax(costs)" },
});
console.log(total!.stdout.trim(), "at most;", atob(total!.files["total.txt"].base64).trim(), "in all");
await api.DELETE("/v1/sessions/{id}", { params: { path: { id } } });
