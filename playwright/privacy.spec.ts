// An owner finds an address that sits in a system prompt, and erases it. The result and its bundle stand.
import { spawnSync } from "node:child_process";
import { readFile } from "node:fs/promises";

import { expect, test, type Page } from "@playwright/test";

import { button, expectText, invite, link, openSettings, PASSWORD, watchForErrors } from "./portal";
import { MockProvider } from "./provider";
import { binary, start } from "./server";
import { Walk } from "./walk";

const ORDERS = 24;
const ADDRESS = "customer.2@example.org";
const reply = (order: string): string => `Order ${order} left our store today. It arrives within three days. Thank you.`;
const orderIn = (text: string): string => /Where is order (\d+)/.exec(text)?.[1] ?? "";

function entry(order: number): string {
  const system = `Answer from the order book. The customer is customer.${order}@example.org, +44 20 7946 09${order + 10}.`;
  const messages = [{ role: "system", content: system }, { role: "user", content: `Where is order ${order}?` }];
  const choices = [{ message: { role: "assistant", content: reply(String(order)) }, finish_reason: "stop" }];
  const response = { model: "big-1", choices, usage: { prompt_tokens: 20, completion_tokens: 5 } };
  return JSON.stringify({ request: { model: "big-1", messages }, response });
}

function answer(model: string, prompt: string): string {
  const right = reply(orderIn(prompt));
  if (model !== "judge-1") return `Hello! ${right}`;
  const [first, second] = prompt.split("BEGIN SECOND ANSWER").map((part) => part.includes(right));
  return JSON.stringify({ reason: "By the order book.", winner: first === second ? "tie" : first ? "first" : "second" });
}

async function find(page: Page, text: string): Promise<void> {
  await page.getByLabel("Find a text").fill(text);
  await button(page, "Find").click();
}

test("an address in a system prompt is found and erased, and the evidence stands", async ({ page, browser }) => {
  const provider = new MockProvider(["big-1", "small-1", "judge-1"], answer);
  const host = await provider.start();
  const server = await start("serve", ["--allow-private-host", host]);
  const errors = watchForErrors(page.context());
  const walk = new Walk(provider, true);
  try {
    await walk.connect(page, server.link, host);
    const log = Buffer.from(Array.from({ length: ORDERS }, (_, index) => entry(index + 1)).join("\n"));
    await walk.dropIn(page, "week.jsonl", log, `${ORDERS} email addresses and ${ORDERS} phone numbers`);
    await walk.chooseJudgedModels(page);
    await button(page, "Start, spending at most").click();
    await expectText(page, "Meets your bar on these examples");
    const result = page.url();

    const reviewer = await (await browser.newContext()).newPage();
    await reviewer.goto(await invite(page, "rae@example.com", "Reviewer", true));
    await reviewer.getByLabel("Your name").fill("Rae Reviewer");
    await reviewer.getByLabel("Password").fill(PASSWORD);
    await button(reviewer, "Create my account").click();
    await openSettings(reviewer, "Data");
    await find(reviewer, ADDRESS);
    await walk.arrive(reviewer, "Find a text", `The customer is ${ADDRESS}`, "An owner can erase this.");

    await openSettings(page, "Archive");
    await walk.arrive(page, "Settings", "Nothing is archived");
    await openSettings(page, "Data");
    await walk.arrive(page, "Settings", "What is stored");
    const oldTab = await page.context().newPage();
    await oldTab.goto(page.url());
    await find(oldTab, ADDRESS);
    await find(page, "ab");
    await walk.arrive(page, "Settings", "Enter 4 to 200 characters");
    await find(page, ADDRESS.toUpperCase());
    await walk.arrive(page, "Find a text", "Found in 2 places", "Waiting upload", "1 test case", "used in the comparison");
    const erasedCase = await link(page, "Test case").getAttribute("href");
    await button(page, "Erase for good").dblclick({ delay: 20 });
    await expect(page.getByRole("status")).toContainText("Erased 1 test case");
    await button(oldTab, "Erase for good").click();
    await expect(oldTab.getByRole("status")).toContainText("Nothing was left to erase");
    await find(page, ADDRESS);
    await walk.arrive(page, "Find a text", "Nothing stored here holds that text");

    await page.goto(server.url + erasedCase);
    await walk.arrive(page, /./, "This case was erased");
    await reviewer.goto(`${result}/review?filter=all&case=2`);
    await walk.arrive(reviewer, /./, "[Erased on ");
    await expect(reviewer.getByRole("main")).not.toContainText(ADDRESS);
    await page.goto(result);
    await walk.arrive(page, "Run 1", "Meets your bar on these examples");

    await page.getByText("Export", { exact: true }).click();
    const downloading = page.waitForEvent("download");
    await link(page, /bundle/i).click();
    const bundle = await (await downloading).path();
    expect(await readFile(bundle, "utf8")).not.toContain(ADDRESS);
    const verified = spawnSync(binary, ["verify", bundle], { encoding: "utf8" });
    expect([verified.status, verified.stdout]).toEqual([0, expect.stringContaining("could not be worked out again")]);

    await link(page, "Erase…").click();
    await walk.arrive(page, "Erase a run’s content", "Erase for good");
    expect(errors).toEqual([]);
  } finally {
    provider.stop();
    await server.stop();
  }
});
