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
  testMatch: "*.spec.ts",
  timeout: 180_000,
  workers: 1,
  reporter: "list",
  use: { viewport: { width: 1440, height: 900 }, actionTimeout: 20_000, launchOptions: { executablePath: chromium } },
});
