// Loads a page several times, each with an empty cache, and prints how soon it was visible and what it weighed.

import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const { peers, chromium: executablePath, url, selector, cookies, loads } = JSON.parse(await text(process.stdin));
const { chromium } = createRequire(`${peers}/`)("playwright-core");
const SETTLE_MS = 500;

/** Runs in the page. A task queued from an animation frame runs once that frame is painted. */
function watch(selector) {
  globalThis.visibleAt = new Promise((resolve) => {
    const look = () => {
      if (globalThis.document.querySelector(selector)) setTimeout(() => resolve(performance.now()));
      else globalThis.requestAnimationFrame(look);
    };
    globalThis.requestAnimationFrame(look);
  });
}

const browser = await chromium.launch({ executablePath });
const figures = [];
for (let load = 0; load < loads; load++) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  await context.addCookies(cookies);
  await context.addInitScript(watch, selector);
  const page = await context.newPage();
  const network = await context.newCDPSession(page);
  let bytes = 0;
  network.on("Network.loadingFinished", (response) => (bytes += response.encodedDataLength));
  await network.send("Network.enable");
  // A new context's processes are still starting, which is no part of either page.
  await page.waitForTimeout(SETTLE_MS);
  await page.goto(url);
  await page.waitForSelector(selector);
  const visible = await page.evaluate(() => globalThis.visibleAt);
  await page.waitForTimeout(SETTLE_MS);
  figures.push({ visible, bytes });
  await context.close();
}
await browser.close();
console.log(JSON.stringify(figures));
