import { expect, test } from "@playwright/test";

import { expectAccessible, expectTitle, followLinks, invite, openSection, openSettings, PASSWORD, setUp, watchForErrors } from "./portal";
import { start, type Server } from "./server";

let server: Server;
test.beforeEach(async () => (server = await start("serve")));
test.afterEach(() => server.stop());

test("the pages of an empty installation are accessible, and break no security policy", async ({ page }) => {
  const errors = watchForErrors(page.context());
  await page.goto(server.link);
  await expectAccessible(page);
  await setUp(page, server.link);
  await openSection(page, "Home");
  await expectTitle(page, "Can you switch");
  const home = page.url();
  const link = await invite(page, "grace@example.com", "Reviewer");
  await expectAccessible(page);

  await page.goto(`${home}/settings/keys/new`);
  await page.getByLabel("Name").fill(" ");
  await page.getByRole("button", { name: "Make the key" }).click();
  await expect(page.getByLabel("Name")).toBeFocused();
  await expectAccessible(page);
  await page.getByLabel("Name").fill("CI");
  await page.getByRole("button", { name: "Make the key" }).click();
  await page.getByRole("button", { name: "Copy" }).click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();

  await page.goto(home);
  expect(await followLinks(page, expectAccessible)).toBeGreaterThan(25);
  for (const url of [link, `${server.url}/sign-in`, `${server.url}/nowhere`]) {
    await page.goto(url);
    await expectAccessible(page);
  }
  expect(errors).toEqual([]);
});

test.describe("without JavaScript", () => {
  test.use({ javaScriptEnabled: false });

  test("an owner invites a reviewer, who joins on a phone", async ({ page }) => {
    await setUp(page, server.link);
    const link = await invite(page, "grace@example.com", "Reviewer");
    await openSettings(page, "Audit log");
    await expect(page.getByText("Invited grace@example.com as reviewer without the content grant")).toBeVisible();
    await page.getByLabel("Ada Owner: account").click();
    await page.getByRole("button", { name: "Sign out" }).click();

    await page.setViewportSize({ width: 390, height: 844 });
    await page.goto(link);
    await page.getByLabel("Your name").fill("Grace Reviewer");
    await page.getByLabel("Password").fill(PASSWORD);
    await page.getByRole("button", { name: "Create my account" }).click();
    await page.getByText("Menu").click();
    await openSettings(page, "Members");
    await expect(page.getByRole("row", { name: /Grace Reviewer You.*Reviewer$/ })).toBeVisible();
    await expect(page.getByRole("link", { name: "Invite someone" })).toHaveCount(0);
  });
});
