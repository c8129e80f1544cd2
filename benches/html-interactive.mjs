// Measures a report's size and the time from opening it until it answers a search.
// Usage: WAKEGRAPH=target/release/wakegraph node benches/html-interactive.mjs INPUT [OPTIONS]
import { statSync } from "node:fs";
import { launch, report, visit } from "../tests/browser/support.mjs";

const RUNS = 5;
const MAX_BYTES = 5_000_000;
const MAX_MS = 2000;

/**
 * Runs in the page: types into the flame graph's search and waits for the result to be painted.
 * @returns {Promise<number>} Milliseconds since the page was opened.
 */
async function searchAndPaint() {
  const input = /** @type {HTMLInputElement} */ (document.querySelector("[name=find]"));
  input.scrollIntoView();
  input.value = ".";
  input.dispatchEvent(new Event("input"));
  if (!document.querySelector("#main-flame .match")) throw new Error("the search marked nothing");
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return performance.now();
}

const path = report("html", ...process.argv.slice(2));
const browser = await launch();
/** @type {number[]} */
const times = [];
for (let run = 0; run < RUNS; run++)
  await visit(browser, path, async (page) => void times.push(await page.evaluate(searchAndPaint)));
await browser.close();

const [bytes, median] = [statSync(path).size, times.sort((a, b) => a - b)[Math.floor(RUNS / 2)]];
console.log(`size: ${(bytes / 1e6).toFixed(2)} MB (target: under ${MAX_BYTES / 1e6})`);
console.log(
  `interactive: ${median.toFixed(0)} ms, the median of ${times.map(Math.round).join(", ")} (target: under ${MAX_MS})`,
);
process.exitCode = bytes < MAX_BYTES && median < MAX_MS ? 0 : 1;
