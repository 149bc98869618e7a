import { join } from "node:path";

import AxeBuilder from "@axe-core/playwright";
import { expect, type BrowserContext, type Locator, type Page } from "@playwright/test";

export const PASSWORD = "a password for tests";

/**
 * Checks the open page against WCAG 2.2 AA, light on a desktop and dark on a phone, where neither it nor a
 * table on it may scroll sideways.
 * With `SWITCHPROOF_PICTURES` set to a folder, it leaves a picture of each view there.
 */
export async function expectAccessible(page: Page): Promise<void> {
  const desktop = page.viewportSize() ?? { width: 1440, height: 900 };
  const views = [["dark", { width: 390, height: 844 }], ["light", desktop]] as const;
  for (const [colorScheme, viewport] of views) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize(viewport);
    if (process.env.SWITCHPROOF_PICTURES) {
      const name = `${Date.now()} ${(await page.title()).replace(/\W+/g, " ")} ${colorScheme}.png`;
      await page.screenshot({ path: join(process.env.SWITCHPROOF_PICTURES, name), fullPage: true, caret: "initial" });
    }
    const { violations } = await new AxeBuilder({ page }).options({ rules: { "target-size": { enabled: true } } }).analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect.soft(found, `${page.url()}, ${colorScheme}`).toEqual([]);
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    expect.soft(width, page.url()).toBeLessThanOrEqual(viewport.width);
    const cutOff = (tables: Element[]): unknown[] => tables.filter((table) => table.scrollWidth > table.clientWidth + 1).map((table) => table.ariaLabel);
    expect.soft(await page.locator(".table").evaluateAll(cutOff), page.url()).toEqual([]);
  }
}

/** Opens and checks one page of every kind that links lead to from the open home page. Returns how many there were. */
export async function followLinks(page: Page, check?: (page: Page) => Promise<void>): Promise<number> {
  const kindOf = (url: string): string =>
    new URL(url).pathname.replace(/\/([a-z]+_[a-z0-9]{10,}|\d+)\b/g, "/*").replace(/(\/api\/\w+\/).+/, "$1*");
  const home = page.url();
  const found = new Map([[kindOf(home), { url: home, from: home }]]);
  for (const { url, from } of found.values()) {
    expect.soft((await page.goto(url))?.status(), `${url}, from ${from}`).toBe(200);
    await check?.(page);
    for (const href of await page.locator("a[href]").evaluateAll((links: HTMLAnchorElement[]) => links.map(({ href }) => href))) {
      const isPage = href.startsWith(home) && !href.includes("/export");
      if (isPage && !found.has(kindOf(href))) found.set(kindOf(href), { url: href, from: url });
    }
  }
  return found.size;
}

/** Fills with every script error and every breach of the content security policy. */
export function watchForErrors(context: BrowserContext, errors: string[] = []): string[] {
  context.on("weberror", (error) => errors.push(error.error().message));
  context.on("console", (message) => message.text().includes("Content Security Policy") && errors.push(message.text()));
  return errors;
}

export const button = (page: Page, name: string | RegExp): Locator => page.getByRole("main").getByRole("button", { name });
export const link = (page: Page, name: string | RegExp): Locator => page.getByRole("main").getByRole("link", { name });

export async function expectTitle(page: Page, title: string | RegExp): Promise<void> {
  await expect(page.getByRole("heading", { level: 1 })).toContainText(title);
  await page.waitForLoadState();
}

export async function expectText(page: Page, text: string | RegExp): Promise<void> {
  await expect(page.getByRole("main")).toContainText(text);
}

export async function openSection(page: Page, name: string, tab?: string): Promise<void> {
  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name }).click();
  if (tab) await page.getByRole("navigation", { name }).getByRole("link", { name: tab }).click();
}

/** Fills in the set-up page, with the content grant. */
export async function setUp(page: Page, address: string): Promise<void> {
  await page.goto(address);
  await page.getByLabel("Your name").fill("Ada Owner");
  await page.getByLabel("Email").fill("ada@example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByLabel("Give me the content grant").check();
  await page.getByRole("button", { name: "Create the owner account" }).click();
}

/** Follows one of the demo's sign-in links. */
export async function openDemo(page: Page, address: string): Promise<void> {
  await page.goto(address);
  await expectTitle(page, "Production");
}

export async function openSettings(page: Page, tab: string): Promise<void> {
  await openSection(page, "Settings", tab);
}

/** As an owner. Returns the link. */
export async function invite(page: Page, email: string, role: string, contentGrant = false): Promise<string> {
  await openSettings(page, "Members");
  await page.getByRole("link", { name: "Invite someone" }).click();
  await page.getByLabel("Email").fill(email);
  await page.getByRole("radio", { name: new RegExp(`^${role}`) }).check();
  await page.getByLabel("Content grant").setChecked(contentGrant);
  await page.getByRole("button", { name: "Make the link" }).click();
  return page.locator(".copy code").innerText();
}
