import { expect, test, type Page, type Route } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, openDemo, openSection, openSettings, PASSWORD, setUp, watchForErrors } from "./portal";
import { start, type Server } from "./server";

let server: Server;
let errors: string[];

test.beforeEach(({ context }) => {
  errors = watchForErrors(context);
});

test.afterEach(async () => {
  await server.stop();
  expect(errors).toEqual([]);
});

async function startEmpty(page: Page): Promise<void> {
  server = await start("serve");
  await setUp(page, server.link);
  await expectTitle(page, "Connect a provider");
}

async function writeCase(page: Page): Promise<void> {
  await openSection(page, "Test cases");
  await link(page, "Write a case").click();
  await page.getByLabel("Turn 1", { exact: true }).fill("Where is my card?\nIt has been a week.");
  await page.getByLabel("Expected label").fill("card_arrival");
}

test("a double click and a reload make one key", async ({ page }) => {
  await startEmpty(page);
  await openSettings(page, "Keys");
  await link(page, "Make a key").click();
  await page.getByLabel("Name").fill("Nightly");
  await page.route("**/settings/keys", async (route) => {
    const response = await route.fetch();
    await new Promise((resolve) => setTimeout(resolve, 300));
    await route.fulfill({ response }).catch(() => undefined);
  });
  await button(page, "Make the key").dblclick({ delay: 50 });
  const secret = await page.locator(".copy code").innerText();
  await page.reload();
  await expect(page.locator(".copy code")).toHaveText(secret);
  await link(page, "Done").click();
  await expect(page.getByRole("rowheader", { name: "Nightly" })).toHaveCount(1);
});

test("a case outlives going offline and an ended session", async ({ page, context }) => {
  await startEmpty(page);
  await writeCase(page);
  await context.setOffline(true);
  await button(page, "Save the case").click();
  await expect(page.getByRole("alert")).toContainText("You are offline");
  await expectAccessible(page);
  await context.setOffline(false);

  await context.clearCookies();
  await button(page, "Save the case").click();
  await expectTitle(page, "Your session has ended");
  await expectAccessible(page);
  await page.getByLabel("Email").fill("ada@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await button(page, "Sign in").click();
  await page.getByText("What you typed").click();
  await expectAccessible(page);
  await button(page, "Send it again").click();
  await expectText(page, "Where is my card? It has been a week.");
});

test("a form whose answer is lost is saved once by a reload", async ({ page }) => {
  await startEmpty(page);
  await writeCase(page);
  const loseTheAnswer = async (route: Route): Promise<void> => {
    await route.fetch({ maxRedirects: 0 });
    await route.abort("connectionreset");
  };
  await page.route("**/cases/new", loseTheAnswer, { times: 1 });
  await button(page, "Save the case").click();
  await page.waitForURL("chrome-error://chromewebdata/");
  await page.reload();
  await expectText(page, "Saved the case.");
});

test("an old tab is merged with a newer change", async ({ page, context }) => {
  await startEmpty(page);
  await writeCase(page);
  await button(page, "Save the case").click();
  await link(page, "Edit").click();
  await expectTitle(page, "Edit a case");
  const other = await context.newPage();
  await other.goto(page.url());
  await other.getByLabel("Tags").fill("cards");
  await other.getByLabel("Expected label").fill("card_delay");
  await other.getByLabel("Critical").check();
  await button(other, "Save the case").click();
  await expectText(other, "Saved.");

  await page.getByLabel("Expected label").fill("card_late");
  await button(page, "Save the case").click();
  await expect(page.getByRole("alert")).toContainText("card_delay");
  await expectAccessible(page);
  await page.reload();
  await button(page, "Save the case").click();
  await expectText(page, /card_late.*Critical.*cards/s);
});

test("a verdict that cannot be sent says so and keeps its note", async ({ page, context }) => {
  server = await start("demo");
  await openDemo(page, server.link);
  await link(page, "Review").first().click();
  const note = page.locator("#review-note");
  await note.fill("Off topic");
  await context.setOffline(true);
  await page.locator("#review-fail").click();
  await expect(page.locator("#trouble")).toContainText("cannot be reached");
  await context.setOffline(false);
  await context.clearCookies();
  await page.locator("#review-fail").click();
  await expect(page.locator("#trouble")).toContainText("Your session has ended");
  await expect(note).toHaveValue("Off topic");
});
