// A new user goes from a log to a result, writes no label, and pays for no call of the baseline.
import { gzipSync } from "node:zlib";

import { expect, test } from "@playwright/test";

import { button, expectText, watchForErrors } from "./portal";
import { MockProvider } from "./provider";
import { start } from "./server";
import { Walk } from "./walk";

const ORDERS = 24;
const arrival = (order: string): string => `Order ${order} left our store, and arrives within ${Number(order) % 5 + 2} days. Thank you.`;
const orderIn = (text: string): string => /Where is order (\d+)/.exec(text)?.[1] ?? "";

function entry(order: number): string {
  const messages = [{ role: "system", content: "Answer from the order book." }, { role: "user", content: `Where is order ${order}?` }];
  const choices = [{ message: { role: "assistant", content: arrival(String(order)) }, finish_reason: "stop" }];
  const response = { model: "big-1-2026-08-06", choices, usage: { prompt_tokens: 20, completion_tokens: 5 } };
  return JSON.stringify({ request: { model: "big-1", messages }, ...(order > ORDERS ? { error: "Overloaded" } : { response }) });
}

/** Prefers the answer that holds the whole right sentence. */
function ruling(prompt: string): string {
  const right = arrival(orderIn(prompt));
  const second = prompt.indexOf("SECOND ANSWER");
  const [inFirst, inSecond] = [prompt.slice(0, second), prompt.slice(second)].map((part) => part.includes(right));
  return JSON.stringify({ reason: "By the order book.", winner: inFirst === inSecond ? "tie" : inFirst ? "first" : "second" });
}

test("from a log to a result, with no label and no baseline call", async ({ page }) => {
  const called = new Set<string>();
  const provider = new MockProvider(["big-1", "small-1", "judge-1"], (model, question) => {
    called.add(model);
    return model === "judge-1" ? ruling(question) : `Hello! ${arrival(orderIn(question))}`;
  });
  const host = await provider.start();
  const server = await start("serve", ["--allow-private-host", host]);
  const errors = watchForErrors(page.context());
  const walk = new Walk(provider, true);
  try {
    await walk.connect(page, server.link, host);
    const buffer = gzipSync(Array.from({ length: ORDERS + 2 }, (_, index) => entry(index + 1)).join("\n"));
    await walk.dropIn(page, "week.jsonl.gz", buffer, "Skipped 2 failed.", "big-1 served these answers");
    await expect(page.locator(".turns .text")).toHaveText(["Answer from the order book.", "Where is order 1?"]);
    await walk.chooseJudgedModels(page);
    await walk.arrive(page, "Review the plan", `The baseline takes ${ORDERS} answers as served`);
    await button(page, "Start, spending at most").click();
    await walk.arrive(page, "Run 1", "Meets your bar on these examples");
    await expectText(page, /75(\.0)?% less/);
    expect([...called].sort()).toEqual(["judge-1", "small-1"]);
    expect(errors).toEqual([]);
  } finally {
    provider.stop();
    await server.stop();
  }
});
