import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { expect, test, type Page, type Route } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, followLinks, link, openDemo, openSection, watchForErrors } from "./portal";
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
  await link(page, "Compare models").click();
  await link(page, "Build a comparison by hand").click();
  await page.getByLabel("Name", { exact: true }).fill("Replies, once more");
  await page.getByRole("radio", { name: /^Judged/ }).check();
  await expect(page.getByRole("columnheader", { name: "Label" })).toHaveCount(0);
  await page.getByLabel("Tag", { exact: true }).selectOption("reply");
  await expectText(page, "All that match 12 cases");
  await button(page, "Create and plan a run").click();
  await page.getByLabel("Pass at least as many cases as the baseline").uncheck();
  await expect(page.locator("#sentence")).not.toContainText("baseline");
  await page.getByLabel("Candidate", { exact: true }).selectOption("2");
  await expect(page.locator("#plan")).toContainText("sim-heron-small");
  await button(page, "Review the plan").click();
  await expectText(page, "The judge passed its four controls");
  await expect(page.getByRole("row", { name: /^Judge/ })).toContainText("36");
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

test("what is ticked or typed while the builder refreshes is kept", async ({ page }) => {
  await openSection(page, "Comparisons");
  await link(page, "Triage on the small model").click();
  await link(page, "New run").click();
  await expectTitle(page, "New run");
  const [match, passes] = [page.getByLabel("Pass at least as many cases as the baseline"), page.getByLabel("Fewest passes")];
  const editMeanwhile = async (route: Route): Promise<void> => {
    const response = await route.fetch();
    await match.uncheck();
    await passes.fill("7");
    await route.fulfill({ response });
  };
  await page.route("**/builder", editMeanwhile, { times: 1 });
  await page.getByLabel("Candidate", { exact: true }).selectOption("3");
  await expect(page.locator("#changes")).toContainText("sim-wren-tiny");
  await expect(match).not.toBeChecked();
  await expect(passes).toHaveValue("7");
  await expect(page.locator("#sentence")).toContainText("at least 7 of");
  await expect(page.locator("#sentence")).not.toContainText("baseline");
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

test("exact amounts are one key away", async ({ page }) => {
  await openSection(page, "Settings", "Budget");
  const left = page.locator("#window-month .balance-figure");
  await expect(left).toHaveText(/^\$\d+\.\d\d$/);
  await page.getByLabel("Show exact amounts").press("Space");
  await expect(left.locator(".rounded > span")).toBeHidden();
  expect(await left.locator(".rounded").evaluate((amount) => getComputedStyle(amount, "::after").content)).toMatch(/\.\d{3}/);
});

test("one page of every kind that a link leads to opens, and is accessible", async ({ page }) => {
  const home = page.url();
  await openRun(page, "Triage");
  await button(page, "Save to run again").click();
  await expect(page).toHaveURL(/definitions/);

  await page.goto(home);
  expect(await followLinks(page, expectAccessible)).toBeGreaterThan(50);
});

for (const role of ["viewer", "reviewer"]) {
  test(`no link leads a ${role} to a refusal`, async ({ page }) => {
    const { users } = JSON.parse(await readFile(join(server.dataDir, "demo.json"), "utf8")) as { users: Record<string, string>[] };
    const { email, password } = users.filter((user) => user.role === role)[0];
    await page.context().clearCookies();
    await page.goto(server.url);
    await page.getByLabel("Email").fill(email);
    await page.getByLabel("Password", { exact: true }).fill(password);
    await button(page, "Sign in").click();
    await expectTitle(page, "Production");
    expect(await followLinks(page)).toBeGreaterThan(25);
  });
}
