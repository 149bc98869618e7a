import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { defineConfig } from "@playwright/test";

/** `SWITCHPROOF_CHROMIUM`, or the first Chromium on PATH. Without either, Playwright looks for its own download. */
const chromium =
  process.env.SWITCHPROOF_CHROMIUM ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export default defineConfig({
  projects: [
    { name: "tests", testMatch: "*.spec.ts" },
    { name: "screenshots", testMatch: "screenshots.ts" },
  ],
  timeout: 600_000,
  expect: { timeout: 30_000 },
  workers: 1,
  reporter: "list",
  use: { viewport: { width: 1440, height: 900 }, actionTimeout: 30_000, launchOptions: { executablePath: chromium } },
});
