// For the JavaScript and CSS that have no package, and so no linter, of their own.

import css from "@eslint/css";
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig(
  globalIgnores(["target", "static/vendor", "sdk", "playwright", "**/.venv", "bench/.peers"]),
  { files: ["**/*.{js,mjs}"], extends: [js.configs.recommended] },
  { files: ["**/*.{js,mjs}"], ignores: ["static/**"], languageOptions: { globals: globals.node } },
  { files: ["static/**/*.js"], languageOptions: { globals: { ...globals.browser, htmx: "readonly" } } },
  {
    files: ["**/*.css"],
    language: "css/css",
    extends: [css.configs.recommended],
    rules: {
      // The tokens are declared in one sheet and used in the others.
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
      // `[hidden]` and reduced motion must win over every component.
      "css/no-important": "off",
      "css/use-baseline": "off",
    },
  },
);
