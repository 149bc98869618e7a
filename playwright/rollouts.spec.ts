import { readFile } from "node:fs/promises";
import { join } from "node:path";

import { expect, test, type Page } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, openDemo, openSection, watchForErrors } from "./portal";
import { API_KEY, MockProvider } from "./provider";
import { start, type Server } from "./server";

type Demo = Record<"org" | "workspace" | "app" | "gateway" | "environment" | "comparison" | "run" | "route" | "runtime_key", string>;

let provider: MockProvider;
let host: string;
let server: Server;
let demo: Demo;
let errors: string[];
let sent = 0;

test.beforeEach(async ({ page }) => {
  provider = new MockProvider(["other-1"], () => "shipping");
  host = await provider.start();
  server = await start("demo", ["--allow-private-host", host]);
  errors = watchForErrors(page.context());
  page.context().on("dialog", (dialog) => void dialog.accept());
  await openDemo(page, server.link);
  demo = JSON.parse(await readFile(join(server.dataDir, "demo.json"), "utf8")) as Demo;
});

test.afterEach(async () => {
  await server.stop();
  provider.stop();
  expect(errors).toEqual([]);
});

/** Calls the API as the person whom the page has signed in. */
async function manage(page: Page, path: string, data: object): Promise<Record<string, unknown>> {
  const { org, workspace, app, gateway, environment } = demo;
  const scope = `organizations/${org}/workspaces/${workspace}/applications/${app}/gateways/${gateway}/environments/${environment}`;
  const response = await page.request.post(`${server.url}/portal/api/v1/customer/v1/${scope}${path}`, { data });
  await expect(response).toBeOK();
  return ((await response.json()) as { data: Record<string, unknown> }).data;
}

async function ask(): Promise<number> {
  const headers = { authorization: `Bearer ${demo.runtime_key}`, "content-type": "application/json" };
  const body = JSON.stringify({ model: demo.route, messages: [{ role: "user", content: `Where is my parcel ${++sent}?` }] });
  const response = await fetch(`${server.url}/v1/chat/completions`, { method: "POST", headers, body });
  await response.text();
  return response.status;
}

/** Sends live requests, each of which must be answered, until the open page says this by itself. */
async function sendUntil(page: Page, text: string | RegExp): Promise<void> {
  const statuses = new Set<number>();
  await expect(async () => {
    for (const status of await Promise.all(Array.from({ length: 40 }, ask))) statuses.add(status);
    await expect(page.getByRole("main")).toContainText(text, { timeout: 50 });
  }).toPass({ intervals: [0], timeout: 240_000 });
  expect([...statuses]).toEqual([200]);
}

test("a decision is rolled out with a shadow and live quality, and shows its saving", async ({ page, context }) => {
  await page.goto(`${server.url}/e/${demo.environment}/comparisons/${demo.comparison}/runs/${demo.run}/decision`);
  await page.getByLabel("Change to the candidate").check();
  await button(page, "Record decision").click();
  await button(page, "Adopt into a release").click();
  await expect(button(page, "Start with live quality")).toBeVisible();
  await expectAccessible(page);

  await link(page, "Add a shadow").click();
  await page.getByLabel("Begin with a shadow").check();
  await page.getByLabel(/^Stage 2/).fill("3");
  await button(page, "Start with live quality").click();
  await expect(page.getByRole("alert")).toContainText("more traffic than the one before");
  await expectAccessible(page);
  await page.getByLabel(/^Stage 2/).fill("50");
  await button(page, "Start with live quality").click();
  await expectTitle(page, "Running");
  await expectAccessible(page);

  await sendUntil(page, /releases gave different answers\.\s*[+−]?\d/);
  const oldTab = await context.newPage();
  await oldTab.route("**/rollouts/*", (route) => (route.request().isNavigationRequest() ? route.continue() : route.abort()));
  await oldTab.goto(page.url());
  await button(page, "Advance now").click();
  await expectText(page, "to 5% of traffic");
  await button(oldTab, "Advance now").click();
  await expect(oldTab.getByRole("alert").first()).toContainText("has moved on");
  await oldTab.close();
  await button(page, "Advance now").click();
  await sendUntil(page, "Saved so far");
  await button(page, "Pause").click();
  await expectTitle(page, "Paused");
  await expectAccessible(page);

  await button(page, "Advance now").click();
  await sendUntil(page, "at 100%)");
  await button(page, "Complete now").click();
  await expectText(page, "the guards can still roll it back");
  await expectAccessible(page);
  await button(page, "Stop watching").click();
  await expectText(page, "Its guards and its fallback have stopped");
  await openSection(page, "Releases");
  await expectAccessible(page);
});

test("a release whose provider goes away is rolled back, and no client sees an error", async ({ page }) => {
  const connection = { name: "Other", dialect: "compatible", base_url: `http://${host}/v1`, secret: API_KEY, grants: ["application"] };
  const { connection_id } = await manage(page, "/connections", connection);
  const { revision } = await manage(page, "/drafts", { configuration: { routes: { [demo.route]: { connection_id, model: "other-1" } } } });
  const { release_id } = await manage(page, "/releases", { draft_revision: revision });
  await page.goto(`${server.url}/e/${demo.environment}/releases/${String(release_id)}`);
  await button(page, "Start without it").click();
  await sendUntil(page, /[1-9]\d* answered/);
  await openSection(page, "Releases");
  await expectText(page, "Rolling out");
  await expectAccessible(page);

  await link(page, "See the rollout").click();
  provider.stop();
  await sendUntil(page, "was rolled back by a guard");
  await expectText(page, "The requests behind it");
  await expectAccessible(page);
  await page.getByRole("navigation", { name: "Breadcrumb" }).getByRole("link").last().click();
  await expectTitle(page, "Rolled back");
  await expectAccessible(page);
});
