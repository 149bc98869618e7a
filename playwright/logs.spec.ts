// A new user goes from a log to a result, writes no label, and pays for no call of the baseline.
import { gzipSync } from "node:zlib";

import { expect, test } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, setUp, watchForErrors } from "./portal";
import { API_KEY, MockProvider } from "./provider";
import { start } from "./server";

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
  const arrive = async (title: string, text: string | RegExp): Promise<void> => {
    await expectText(page, text);
    await expectTitle(page, title);
    await expectAccessible(page);
  };
  try {
    await setUp(page, server.link);
    await link(page, "OpenAI-compatible").click();
    await expect(page.getByLabel("Name")).toHaveValue("OpenAI-compatible");
    await page.getByLabel("API key").fill(API_KEY);
    await page.getByLabel("Base URL").fill(`http://${host}/v1`);
    await button(page, "Add connection").click();
    await link(page, "Import them first").click();

    const buffer = gzipSync(Array.from({ length: ORDERS + 2 }, (_, index) => entry(index + 1)).join("\n"));
    await page.getByLabel("File", { exact: true }).setInputFiles({ name: "week.jsonl.gz", mimeType: "application/gzip", buffer });
    await arrive("Check the columns", "Skipped 2 failed.");
    await expect(page.locator(".turns .text")).toHaveText(["Answer from the order book.", "Where is order 1?"]);
    await button(page, `Import ${ORDERS} cases`).click();
    await link(page, "Compare a cheaper model with big-1").click();

    await arrive("What do you want to compare?", `big-1 served ${ORDERS} cases`);
    for (const [name, model, input, output, family] of [
      ["Today", "big-1", "2", "8", "shop"],
      ["Candidate", "small-1", "0.50", "2", "shop"],
      ["Judge", "judge-1", "1", "3", "judge"],
    ]) {
      const side = page.getByRole("group", { name, exact: true });
      if (name !== "Today") await side.getByLabel("Model").fill(model);
      await side.getByLabel("Input", { exact: true }).first().fill(input);
      await side.getByLabel("Output", { exact: true }).first().fill(output);
      await side.getByLabel("Family").fill(family);
    }
    await button(page, "Confirm and continue").click();
    await arrive("New comparison", "step 4 of 4");
    await page.getByLabel("Name").fill("Order replies");
    await button(page, "Create and plan a run").click();
    await arrive("Review the plan", `The baseline takes ${ORDERS} answers as served`);
    await button(page, "Start, spending at most").click();
    await arrive("Run 1", "Meets your bar on these examples");
    await expectText(page, /75(\.0)?% less/);
    expect([...called].sort()).toEqual(["judge-1", "small-1"]);
    expect(errors).toEqual([]);
  } finally {
    provider.stop();
    await server.stop();
  }
});
