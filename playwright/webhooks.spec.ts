import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { expect, test } from "@playwright/test";

import { expectAccessible, openSettings, setUp, watchForErrors } from "./portal";
import { start } from "./server";

test("an owner adds a webhook, tests it, reads its log and replaces its secret", async ({ page }) => {
  const statuses = [500, 200];
  const receiver = createServer((_, response) => response.writeHead(statuses.shift() ?? 200).end()).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  const host = `127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  const server = await start("serve", ["--allow-private-host", host]);
  try {
    const errors = watchForErrors(page.context());
    await setUp(page, server.link);
    await openSettings(page, "Webhooks");
    await expectAccessible(page);
    await page.getByRole("link", { name: "Add a webhook" }).click();
    await page.getByLabel("Address", { exact: true }).fill(host);
    await page.getByRole("button", { name: "Add the webhook" }).click();
    await expect(page.getByRole("alert")).toContainText("Enter the whole address");
    await expectAccessible(page);

    await page.getByLabel("Address", { exact: true }).fill(`http://${host}/events`);
    await page.getByLabel(/^Name/).fill("Deploy bot");
    await page.getByRole("button", { name: "Add the webhook" }).click();
    await expect(page.getByText(/^whsec_/)).toBeVisible();
    await page.getByRole("link", { name: "Done" }).click();

    for (const news of ["The test was not delivered. It answered 500", "The test was delivered."]) {
      await page.getByRole("button", { name: "Send a test to Deploy bot" }).click();
      await expect(page.getByText(news)).toBeVisible();
    }
    await expect(page.getByRole("group", { name: "Deliveries" }).locator(".badge")).toHaveText(["Delivered", "Failed"]);
    await expectAccessible(page);

    await page.getByRole("link", { name: "Edit Deploy bot" }).click();
    await expectAccessible(page);
    page.once("dialog", (dialog) => void dialog.accept());
    await page.getByRole("button", { name: "Make a new secret" }).click();
    await expect(page.getByText(/^whsec_/)).toBeVisible();
    await expectAccessible(page);
    expect(errors).toEqual([]);
  } finally {
    await server.stop();
    receiver.close();
  }
});
