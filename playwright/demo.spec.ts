import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";

import { expect, test, type Page } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, openDemo, openSection, watchForErrors } from "./portal";
import { start, type Server } from "./server";

let server: Server;
let errors: string[];

test.beforeEach(async ({ page }) => {
  server = await start("demo");
  errors = watchForErrors(page.context());
  await openDemo(page, server.link);
});

test.afterEach(async () => {
  await server.stop();
  expect(errors).toEqual([]);
});

async function openRun(page: Page, comparison: string): Promise<void> {
  await link(page, `${comparison} on the small model, run 1`).click();
  await expectTitle(page, "Run 1");
}

test("a new judged comparison is walked to adoption", async ({ page }) => {
  await link(page, "New comparison").click();
  await page.getByLabel("Name", { exact: true }).fill("Replies, once more");
  await page.getByRole("radio", { name: /^Judged/ }).check();
  await expect(page.getByRole("columnheader", { name: "Label" })).toHaveCount(0);
  await page.getByLabel("Tag", { exact: true }).selectOption("reply");
  await expectText(page, "All that match 12 cases");
  await button(page, "Create and plan a run").click();
  await page.getByLabel("Pass at least as many cases as the baseline").uncheck();
  await expect(page.locator("#sentence")).not.toContainText("baseline");
  await button(page, "Review the plan").click();
  await expectText(page, "The judge passed its four controls");
  await expect(page.getByRole("row", { name: /^Judge/ })).toContainText("24");
  await expectAccessible(page);
  await button(page, "Start, spending at most").click();

  await expectText(page, "Candidate 11 of 12");
  await link(page, "Review them").click();
  await expectText(page, "Judge failed it");
  await expectAccessible(page);
  await link(page, "Decide").click();
  await page.getByLabel("Change to the candidate").check();
  await button(page, "Record decision").click();
  await button(page, "Adopt into a release").click();
  await expectTitle(page, "Release 2: Small model");
  await expect(page.locator("#evidence")).toContainText("Replies, once more, run 1");
});

test("the builder's proposals follow the sample, and what was typed stays", async ({ page }) => {
  await openSection(page, "Comparisons");
  await link(page, "Triage on the small model").click();
  await link(page, "New version").click();
  await page.getByRole("radio", { name: /^A random draw/ }).check();
  await page.getByLabel("How many").fill("10");
  await button(page, "Publish the sample").click();
  await link(page, "Plan a run on it").click();
  await expectTitle(page, "New run");

  const [sample, passes, ceiling] = ["Sample", "Fewest passes", "Ceiling"].map((label) => page.getByLabel(label));
  await expect(passes).toHaveValue("8");
  const forTen = await ceiling.inputValue();
  await sample.focus();
  await page.keyboard.press("ArrowDown");
  await expect(passes).toHaveValue("39");
  await expect(sample).toBeFocused();
  expect(Number(await ceiling.inputValue())).toBeGreaterThan(Number(forTen));

  await passes.fill("9");
  await expectText(page, "at least 9 of 48");
  await sample.selectOption("2");
  await expectText(page, "at least 9 of 10");
  await expect(ceiling).toHaveValue(forTen);
});

test("the report opens from disk, asks for nothing else, and prints", async ({ page }, info) => {
  await openRun(page, "Triage");
  await page.getByText("Export", { exact: true }).click();
  const downloading = page.waitForEvent("download");
  await link(page, "Report").click();
  const file = info.outputPath("report.html");
  await (await downloading).saveAs(file);

  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  await expect(page.getByText("Meets your bar on these examples").first()).toBeVisible();
  await expectAccessible(page);
  expect(requests).toEqual([page.url()]);
  await page.pdf({ path: info.outputPath("report.pdf") });
  expect(await readFile(info.outputPath("report.pdf"), "latin1")).toMatch(/^%PDF/);
});

test("one page of every kind that a link leads to opens, and is accessible", async ({ page }) => {
  const home = page.url();
  await openRun(page, "Triage");
  await page.getByText("Repeat", { exact: true }).click();
  await button(page, "Save as definition").click();
  await expect(page).toHaveURL(/definitions/);

  const kindOf = (url: string): string => new URL(url).pathname.replace(/\/([a-z]+_[a-z0-9]{10,}|\d+)\b/g, "/*").replace(/(\/api\/\w+\/).+/, "$1*");
  const pages = new Map([[kindOf(home), home]]);
  for (const [kind, url] of pages) {
    expect((await page.goto(url))?.status(), url).toBe(200);
    await test.step(kind, () => expectAccessible(page));
    for (const href of await page.locator("a[href]").evaluateAll((links: HTMLAnchorElement[]) => links.map(({ href }) => href))) {
      if (href.startsWith(home) && !href.includes("/export") && !pages.has(kindOf(href))) pages.set(kindOf(href), href);
    }
  }
  expect(pages.size).toBeGreaterThan(50);
});
