// Makes the manual's images from the demo.
import { join } from "node:path";

import { test, type Page } from "@playwright/test";

import { button, expectText, expectTitle, link, openDemo, openSection } from "./portal";
import { start } from "./server";

async function save(page: Page, name: string, height: number): Promise<void> {
  await page.setViewportSize({ width: 1440, height });
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(import.meta.dirname, `../docs/images/${name}.png`), animations: "disabled" });
}

test("the manual's images", async ({ page }) => {
  const server = await start("demo");
  try {
    await openDemo(page, server.link);
    await link(page, "A shortlist of 5, won by Small model").click();
    await expectTitle(page, "Shortlist 1");
    await save(page, "shortlist", 950);

    await page.goBack();
    await link(page, "Triage on the small model, run 1").click();
    await expectTitle(page, "Run 1");
    await save(page, "results", 1062);

    await link(page, "Review them").click();
    await expectTitle(page, "Review");
    await save(page, "review", 812);

    await openSection(page, "Comparisons");
    await link(page, "Triage on the small model").click();
    await link(page, "New run").click();
    await page.getByLabel("Candidate", { exact: true }).selectOption({ label: "Draft 6: Medium model" });
    await expectText(page, "sim-heron-medium");
    await button(page, "Review the plan").click();
    await expectTitle(page, "Review the plan");
    await save(page, "preflight", 770);
  } finally {
    await server.stop();
  }
});
