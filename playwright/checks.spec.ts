import { expect, test } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, openDemo, openSection, watchForErrors } from "./portal";
import { start } from "./server";

test("proposed checks are read, changed, tried and run, and a judge is tried", async ({ page }) => {
  const server = await start("demo");
  const errors = watchForErrors(page.context());
  const tried = page.locator("#tried");
  try {
    await openDemo(page, server.link);
    await link(page, "Order details on the small model, run 1").click();
    await expect(page.getByRole("row", { name: /^Expected JSON/ })).toContainText("13 of 16");
    await expect(page.getByRole("row", { name: /^\/quantity/ })).toContainText("2");
    await expectAccessible(page);

    await link(page, /^Try another/).click();
    await expect(page.locator("#scoring")).toContainText("The answer equals the expected JSON");
    await expectAccessible(page);
    await button(page, "Try or change this").click();
    await expectTitle(page, "New scorer");
    await page.getByLabel("Case", { exact: true }).selectOption({ label: "Could you put three locks on order 3307?" });
    await button(page, "Try it").click();
    await expect(tried).toContainText("Expected 3, got 1");
    await button(page, "Pattern").click();
    await page.getByLabel("Regular expression").fill("sorry");
    await page.getByLabel("It must not be in the answer").check();
    await expectAccessible(page);

    await page.getByLabel("Numbers may differ by").fill("2");
    await page.getByLabel("Numbers may differ by").press("Enter");
    await expect(tried).toContainText("It passes the checks");
    await button(page, "Save and use in this run").click();
    await expect(page.locator("#scoring")).toContainText("differences of up to 2");
    await button(page, "Review the plan").click();
    await button(page, /^Start/).click();
    await expect(page.getByRole("row", { name: /^Expected JSON/ })).toContainText("15 of 16");

    await openSection(page, "Comparisons", "Scorers");
    await link(page, "New scorer").click();
    await expectText(page, "Choose the first check");
    await expectAccessible(page);
    await button(page, /^Label/).click();
    await expect(page.getByLabel("JSON pointer")).toBeHidden();
    await page.getByLabel("What to take").selectOption("pointer");
    await expect(page.getByLabel("JSON pointer")).toBeVisible();
    await button(page, "Judge").click();
    await expectText(page, "Rubric");
    await expectAccessible(page);

    await openSection(page, "Comparisons", "Scorers");
    await link(page, "Policy judge").click();
    await page.getByLabel("Find another case").fill("unused saddle");
    await page.getByLabel("Find another case").press("Enter");
    await expect(tried).toContainText("30 days");
    await button(page, /^Ask the judge, spending at most/).click();
    await expect(tried).toContainText("The judge passes it");
    await expectAccessible(page);
  } finally {
    await server.stop();
  }
  expect(errors).toEqual([]);
});
