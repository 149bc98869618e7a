import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

import { expect, test, type Page } from "@playwright/test";
import Provider from "oidc-provider";

import { invite, setUp } from "./portal";
import { start, type Server } from "./server";

/** The provider's people, by subject. */
const people: Record<string, { email: string; email_verified: boolean; name?: string }> = {
  grace: { email: "Grace@example.com", email_verified: true, name: "Grace Reviewer" },
  successor: { email: "grace@example.com", email_verified: true },
  unverified: { email: "ada@example.com", email_verified: false },
  stranger: { email: "eve@example.com", email_verified: true },
  ada: { email: "ada@example.com", email_verified: true },
};

const listener = createServer();
let server: Server;

test.describe.configure({ mode: "serial" });

test.beforeAll(async ({ browser }) => {
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  process.env.SWITCHPROOF_OIDC_CLIENT_SECRET = "secret";
  server = await start("serve", ["--oidc-issuer", issuer, "--oidc-client-id", "portal"]);
  const provider = new Provider(issuer, {
    clients: [{ client_id: "portal", client_secret: "secret", redirect_uris: [`${server.url}/sign-in/sso/return`] }],
    claims: { email: ["email", "email_verified"], profile: ["name"] },
    pkce: { required: () => true },
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  });
  const protocol = provider.callback();
  // The provider's own login page loads a font from the internet, so this one stands in for it.
  listener.on("request", async (request, response) => {
    if (!request.url?.startsWith("/interaction/")) return protocol(request, response);
    if (request.method === "GET") {
      const buttons = [...Object.keys(people), "cancel"].map((sub) => `<button name="sub" value="${sub}">${sub}</button>`);
      return response.setHeader("content-type", "text/html").end(`<form method="post">${buttons.join("")}</form>`);
    }
    const accountId = new URLSearchParams(await text(request)).get("sub") ?? "";
    if (accountId === "cancel") return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: "portal" });
    grant.addOIDCScope("openid email profile");
    return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  });

  const owner = await browser.newPage();
  await setUp(owner, server.link);
  await invite(owner, "grace@example.com", "Reviewer");
  await owner.close();
});

test.afterAll(async () => {
  await server.stop();
  listener.close().closeAllConnections();
});

async function signOn(page: Page, subject: string): Promise<void> {
  await page.getByRole("link", { name: "Continue with single sign-on" }).click();
  await page.getByRole("button", { name: subject, exact: true }).click();
}

async function expectRefused(page: Page, sentence: string): Promise<void> {
  await expect(page.getByRole("alert")).toContainText(sentence);
  await page.goto(server.url);
  await expect(page).toHaveURL(/sign-in$/);
}

test("an invited person joins with the invitation's role and no password", async ({ page }) => {
  await page.goto(server.url);
  await signOn(page, "grace");
  await expect(page).toHaveURL(/\/e\/env_\w+$/);
  const home = page.url();
  await page.goto(`${home}/settings/members`);
  await expect(page.getByRole("row", { name: /Grace Reviewer You.*Reviewer$/ })).toBeVisible();

  await page.context().clearCookies();
  await page.goto(`${home}/account`);
  await signOn(page, "grace");
  await expect(page.getByText("this account has no password")).toBeVisible();
});

test("a member with a password can use it too", async ({ page }) => {
  await page.goto(server.url);
  await signOn(page, "ada");
  await expect(page.getByLabel("Ada Owner: account")).toBeVisible();
});

for (const [subject, sentence] of [
  ["stranger", "eve@example.com has not been invited"],
  ["unverified", "has not verified your email address"],
  ["successor", "belongs to another identity"],
  ["cancel", "was cancelled"],
]) {
  test(`refused: ${sentence}`, async ({ page }) => {
    await page.goto(server.url);
    await signOn(page, subject);
    await expectRefused(page, sentence);
  });
}

for (const parameter of ["state", "nonce", "code_challenge"]) {
  test(`refused: a reply made for another ${parameter}`, async ({ page }) => {
    const leaving = await page.request.get(`${server.url}/sign-in/sso`, { maxRedirects: 0 });
    const url = new URL(leaving.headers().location);
    expect(url.searchParams.get(parameter)).toBeTruthy();
    url.searchParams.set(parameter, "x".repeat(43));
    await page.goto(url.href);
    await page.getByRole("button", { name: "grace" }).click();
    await expectRefused(page, "did not finish");
  });
}
