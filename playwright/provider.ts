import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export const API_KEY = "sk-only-for-tests";

/** An OpenAI-compatible provider on loopback, whose answers can be held back. */
export class MockProvider {
  /** Chat calls received, answered or not. */
  calls = 0;
  #answerUpTo = Infinity;
  readonly #gate = new EventEmitter().setMaxListeners(0);
  readonly #server;

  constructor(models: string[], answer: (model: string, question: string) => string) {
    this.#server = createServer(async (request, response) => {
      const reply = (status: number, body: object): void => {
        response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
      };
      if (request.headers.authorization !== `Bearer ${API_KEY}`) return reply(401, { error: { message: "Unknown key." } });
      if (request.method === "GET") return reply(200, { data: models.map((id) => ({ id })) });
      const call = ++this.calls;
      const { model, messages } = (await json(request)) as { model: string; messages: { content: string }[] };
      if (call > this.#answerUpTo) await once(this.#gate, "open");
      const message = { role: "assistant", content: answer(model, messages[messages.length - 1].content) };
      reply(200, { model, choices: [{ index: 0, message, finish_reason: "stop" }], usage: { prompt_tokens: 20, completion_tokens: 5 } });
    });
  }

  /** Returns its host and port. */
  async start(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Answers this many more calls, and keeps the rest waiting until `release`. */
  holdAfter(count: number): void {
    this.#answerUpTo = this.calls + count;
  }

  release(): void {
    this.#answerUpTo = Infinity;
    this.#gate.emit("open");
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }
}
