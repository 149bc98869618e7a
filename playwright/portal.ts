import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

export const PASSWORD = "a password for tests";

/** Checks the open page against WCAG 2.2 AA, light on a desktop and dark on a phone, where it must not scroll sideways. */
export async function expectAccessible(page: Page): Promise<void> {
  const desktop = page.viewportSize() ?? { width: 1440, height: 900 };
  const views = [["dark", { width: 390, height: 844 }], ["light", desktop]] as const;
  for (const [colorScheme, viewport] of views) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize(viewport);
    const { violations } = await new AxeBuilder({ page }).options({ rules: { "target-size": { enabled: true } } }).analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect(found, `${page.url()}, ${colorScheme}`).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), page.url()).toBeLessThanOrEqual(viewport.width);
  }
}

/** Fills in the set-up page, with the content grant. */
export async function setUp(page: Page, link: string): Promise<void> {
  await page.goto(link);
  await page.getByLabel("Your name").fill("Ada Owner");
  await page.getByLabel("Email").fill("ada@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByLabel("Give me the content grant").check();
  await page.getByRole("button", { name: "Create the owner account" }).click();
}

export async function openSettings(page: Page, tab: string): Promise<void> {
  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: "Settings" }).click();
  await page.getByRole("navigation", { name: "Settings" }).getByRole("link", { name: tab }).click();
}

/** As an owner. Returns the link. */
export async function invite(page: Page, email: string, role: string): Promise<string> {
  await openSettings(page, "Members");
  await page.getByRole("link", { name: "Invite someone" }).click();
  await page.getByLabel("Email").fill(email);
  await page.getByRole("radio", { name: new RegExp(`^${role}`) }).check();
  await page.getByRole("button", { name: "Make the link" }).click();
  return page.locator(".copy code").innerText();
}
