import { expect, test, type Page } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, openDemo, openSection, watchForErrors } from "./portal";
import { start, type Server } from "./server";

const LATENCY_MS = 150;
const NOTE = "off topic, fails the policy";

let server: Server;
let errors: string[];
let run: string;

test.beforeEach(async ({ page }) => {
  server = await start("demo");
  errors = watchForErrors(page.context());
  await openDemo(page, server.link);
  await link(page, "Triage on the small model, run 1").click();
  await expectTitle(page, "Run 1");
  run = page.url();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Network.enable");
  await devtools.send("Network.emulateNetworkConditions", { offline: false, latency: LATENCY_MS, downloadThroughput: -1, uploadThroughput: -1 });
});

test.afterEach(async () => {
  await server.stop();
  expect(errors).toEqual([]);
});

const PANELS = [
  { name: "open", path: "/review?filter=all&case=1&arm=1", first: "Case 1, baseline", other: "Case 1, candidate" },
  { name: "blind", path: "/review/blind?case=1", first: "Case 1, answer A", other: "Case 1, answer B" },
];

/** Fills with the form of every verdict that the page tries to send. */
function watchVerdicts(page: Page): URLSearchParams[] {
  const sent: URLSearchParams[] = [];
  page.on("request", (request) => {
    if (request.method() === "POST" && request.url().includes("/review")) sent.push(new URLSearchParams(request.postData() ?? ""));
  });
  return sent;
}

/** Reads, in a tab of its own, the verdicts that people gave on the first case. */
async function stored(page: Page): Promise<string[]> {
  const tab = await page.context().newPage();
  await tab.goto(`${run}/review?filter=all&case=1`);
  const verdicts = await tab.locator(".history li", { hasText: "attested" }).allInnerTexts();
  await tab.close();
  return verdicts;
}

for (const { name, path, first, other } of PANELS) {
  test.describe(`the ${name} panel, at ${LATENCY_MS} ms of latency`, () => {
    test.beforeEach(async ({ page }) => {
      await page.goto(run + path);
      await expect(page.locator("#case-title")).toHaveText(first);
    });

    test("takes a note that is typed ahead, a capital key, and no verdict from typing or haste", async ({ page }) => {
      const sent = watchVerdicts(page);
      await expectAccessible(page);
      await page.keyboard.type(`on${NOTE}`, { delay: 25 });
      await expect(page.locator("#case-title")).toHaveText(other);
      await expect(page.getByLabel("Note")).toHaveValue(NOTE);

      await page.keyboard.press("Escape");
      await page.keyboard.type("the prefix", { delay: 25 });
      await expectText(page, "That looked like typing");
      expect(sent).toEqual([]);

      await page.keyboard.press("Escape");
      await page.keyboard.type("Pf");
      await expectText(page, "That verdict was not recorded");
      await expect(page.locator("#case-title")).not.toHaveText(other);
      expect(sent.map((form) => [form.get("outcome"), form.get("note")])).toEqual([["pass", NOTE]]);
      expect(await stored(page)).toEqual([expect.stringContaining(NOTE)]);
    });

    test("says so when the connection drops, and stores the verdict once", async ({ page }) => {
      await page.getByLabel("Note").fill(NOTE);
      await page.keyboard.press("Escape");
      let network: "down" | "losing answers" | "up" = "down";
      await page.route("**/review**", async (route) => {
        if (network === "up") return route.continue();
        if (network === "losing answers") await route.fetch();
        return route.abort("connectionreset");
      });
      await page.keyboard.press("f");
      await expect(page.getByRole("alert").filter({ hasText: /\S/ })).toBeVisible();
      await expect(page.getByLabel("Note")).toHaveValue(NOTE);
      expect(await stored(page)).toEqual([]);

      network = "losing answers";
      const lost = page.waitForEvent("requestfailed");
      await page.keyboard.press("f");
      await lost;
      await expect(page.locator("#review .htmx-request")).toHaveCount(0);
      network = "up";
      await button(page, /^Fail/).click();
      await expect(page.locator("#case-title")).toHaveText(other);
      expect(await stored(page)).toEqual([expect.stringContaining(NOTE)]);
    });

    test("keeps a note when the session has ended", async ({ page }) => {
      await page.getByLabel("Note").fill(NOTE);
      const cookies = await page.context().cookies();
      await page.context().clearCookies();
      await button(page, /^Fail/).click();
      await expect(page.getByRole("alert").filter({ hasText: /sign in/i })).toBeVisible();
      await expect(page.getByLabel("Note")).toHaveValue(NOTE);

      await page.context().addCookies(cookies);
      await button(page, /^Fail/).click();
      await expect(page.locator("#case-title")).toHaveText(other);
      expect(await stored(page)).toEqual([expect.stringContaining(NOTE)]);
    });
  });
}

test("a failed check shows its fields, and asking again says what the failure looks like", async ({ page }) => {
  await page.goto(server.url);
  await link(page, "Order details on the small model, run 1").click();
  await link(page, "Review answers").click();
  await link(page, /candidate.*Fail/).first().click();
  await expect(page.locator(".differences").first()).toContainText("Expected");
  const outcome = await page.locator("#verdict").innerText();
  await button(page, "Ask again, spending at most").click();
  await expect(page.locator("#asked-again")).toContainText(/the baseline passed \d of 5 and the candidate \d of 5/);
  expect(await page.locator("#verdict").innerText()).toBe(outcome);
  await expectAccessible(page);
});

test("in a pairwise run, one key says which answer is better", async ({ page }) => {
  await openSection(page, "Comparisons");
  await link(page, "Replies, side by side").first().click();
  await link(page, "Review blind").first().click();
  await expectAccessible(page);
  const sent = watchVerdicts(page);
  for (const key of ["a", "s", "b"]) {
    const title = (await page.locator("#case-title").textContent()) ?? "";
    await page.keyboard.press(key);
    await expectText(page, `${title.trim()}: A was the`);
  }
  expect(sent.map((form) => form.get("preference"))).toEqual(["a", "same", "b"]);
});
