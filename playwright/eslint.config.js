import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig({ ignores: ["test-results"] }, js.configs.recommended, ts.configs.recommended);
