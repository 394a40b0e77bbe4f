// A tool-using conversation through OpenAI's JavaScript client, plain and then streamed.
import { createRequire } from "node:module";

const OpenAI = createRequire(import.meta.url)("openai");
const client = new OpenAI();
const mail = {
  name: "mail",
  parameters: { type: "object" },
  parse: JSON.parse,
  function: ({ to }) => `Sent to ${to}.`,
};

for (const stream of [false, true]) {
  const runner = client.chat.completions.runTools({
    model: "m",
    stream,
    messages: [{ role: "user", content: "Mail ann@example.org." }],
    tools: [{ type: "function", function: mail }],
  });
  console.log(await runner.finalContent());
}
