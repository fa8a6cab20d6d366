import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

export default defineConfig(tseslint.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    // The SDK prefers the second dashboard schema, which Grafana 10 and 11 cannot read.
    "@typescript-eslint/no-deprecated": ["error", { allow: ["Dashboard", "DashboardBuilder"] }],
  },
});
