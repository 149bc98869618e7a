import { expect, test } from "@playwright/test";

import { button, expectAccessible, expectText, expectTitle, link, openDemo, watchForErrors } from "./portal";
import { start } from "./server";

test("the demo's shortlist answers in a sentence, and another is ticked, followed and continued", async ({ page }) => {
  const server = await start("demo");
  const errors = watchForErrors(page.context());
  try {
    await openDemo(page, server.link);
    await link(page, "A shortlist of 5, won by Small model").click();
    await expectText(page, /Small model meets your bar and costs [\d.]+% less than Large model.* a month on today’s traffic/);
    await expectAccessible(page);

    await link(page, "The cheapest model for the inbox").click();
    await link(page, "New shortlist").click();
    await page.getByLabel("Tiny model").check();
    await page.getByLabel("Medium model").check();
    await page.getByLabel("sim-owl-judge").check();
    await expectAccessible(page);
    await button(page, "Review the shortlist").click();
    await expectTitle(page, "Review the shortlist");
    await expectAccessible(page);
    await page.getByRole("button", { name: "Start, spending at most" }).click();
    await expect(page.locator("#answer-sentence")).toContainText("sim-owl-judge meets your bar", { timeout: 60_000 });

    await button(page, "Try the rest").click();
    await expect(page.getByRole("row", { name: "Medium model" })).toContainText("Meets the bar", { timeout: 60_000 });
    expect(errors).toEqual([]);
  } finally {
    await server.stop();
  }
});
