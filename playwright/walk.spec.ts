import { expect, test, type Page } from "@playwright/test";

import { watchForErrors } from "./portal";
import type { MockProvider } from "./provider";
import { start, type Server } from "./server";
import { ticketSorter, Walk } from "./walk";

let provider: MockProvider;
let host: string;
let server: Server;

test.beforeEach(async () => {
  provider = ticketSorter();
  host = await provider.start();
  server = await start("serve", ["--allow-private-host", host]);
});

test.afterEach(async () => {
  provider.stop();
  await server.stop();
});

test("from an empty installation to a judged result", async ({ page }) => {
  const [errors, walk] = [watchForErrors(page.context()), new Walk(provider, true)];
  await walk.connect(page, server.link, host);
  await walk.reachJudgedResult(page);
  expect(errors).toEqual([]);
});

for (const javaScriptEnabled of [true, false]) {
  test(`from an empty installation to a rollback, ${javaScriptEnabled ? "with" : "without"} JavaScript`, async ({ browser }) => {
    const errors: string[] = [];
    const person = async (): Promise<Page> => {
      const context = await browser.newContext({ javaScriptEnabled });
      watchForErrors(context, errors);
      return context.newPage();
    };
    const [owner, reviewer, admin] = [await person(), await person(), await person()];
    const walk = new Walk(provider, javaScriptEnabled);

    await test.step("the owner connects a provider", () => walk.connect(owner, server.link, host));
    await test.step("the owner reaches a first result", () => walk.reachFirstResult(owner));
    await test.step("a reviewer joins", () => walk.join(owner, reviewer, "Grace Reviewer", "Reviewer", false));
    await test.step("an admin joins", () => walk.join(owner, admin, "Alan Admin", "Admin", true));
    await test.step("the admin adds a case, a draft and a sample", () => walk.prepareSecondTry(admin));
    const run = await test.step("the admin cancels a run and starts another", () => walk.cancelThenRun(admin));
    await test.step("the reviewer works without the content grant", () => walk.reviewWithoutContent(reviewer, run));
    await test.step("the owner grants it", () => walk.grantContent(owner, "Grace Reviewer"));
    await test.step("the reviewer goes through every cell", () => walk.reviewEveryCell(reviewer, run));
    await test.step("the admin decides, and decides again", () => walk.decide(admin, reviewer, run));
    await test.step("the admin deploys and rolls back", () => walk.shipAndRollBack(admin, run));
    expect(errors).toEqual([]);
    for (const page of [owner, reviewer, admin]) await page.context().close();
  });
}
