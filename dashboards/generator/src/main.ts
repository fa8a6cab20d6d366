// Writes dashboards/*.json, or with --check fails if one differs from what would be written.

import { existsSync, readFileSync, writeFileSync } from "node:fs";

import { build } from "./board.js";
import { exporter } from "./exporter.js";
import { models } from "./models.js";
import { overview } from "./overview.js";
import { tools } from "./tools.js";

for (const board of [overview, models, tools, exporter]) {
  const file = new URL(`../../${board.name}.json`, import.meta.url);
  const json = JSON.stringify(build(board), null, 2) + "\n";
  if (!process.argv.includes("--check")) {
    writeFileSync(file, json);
  } else if (!existsSync(file) || readFileSync(file, "utf8") !== json) {
    console.error(`dashboards/${board.name}.json is stale: run \`npm run generate\` in dashboards/generator`);
    process.exitCode = 1;
  }
}
