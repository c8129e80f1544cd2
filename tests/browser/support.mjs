// Runs the built program, and opens what it writes in the Chromium on PATH, or with ENGINE=firefox in firefox-esr.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const program = process.env.WAKEGRAPH ?? join(root, "target/debug/wakegraph");
const scratch = mkdtempSync(join(tmpdir(), "wg-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const fixture = (/** @type {string} */ name) => join(root, "fixtures", name);
export const scratchPath = (/** @type {string} */ name) => join(scratch, name);
const DOWNLOADS = scratchPath("downloads");
export const METRONOME = fixture("linux/metronome.perf-script.txt.gz");
export const DESKTOP = fixture("linux/desktop.perf-script.txt.gz");

/**
 * @param {string} name
 * @param {string | Uint8Array} content
 */
export function scratchFile(name, content) {
  writeFileSync(scratchPath(name), content);
  return scratchPath(name);
}

/** @param {string[]} words */
export function wakegraph(...words) {
  const env = { ...process.env, _NT_SYMBOL_PATH: undefined, DEBUGINFOD_URLS: undefined };
  return execFileSync(program, words, { encoding: "utf8", env, stdio: "pipe", maxBuffer: 1 << 28 });
}

let written = 0;

/**
 * Writes a report to a new file, and returns its path.
 * @param {"html" | "svg" | "flamegraph" | "firefox"} command
 * @param {string[]} words
 */
export function report(command, ...words) {
  const extension = { html: "html", svg: "svg", flamegraph: "svg", firefox: "json" }[command];
  const path = scratchPath(`report-${written++}.${extension}`);
  wakegraph(command, ...words, "-o", path);
  return path;
}

/**
 * Every row of `top`, for weights that are counts, or in nanoseconds or bytes.
 * @param {string[]} words
 */
export function top(...words) {
  const table = wakegraph("top", "--nodefraction", "0", ...words);
  const rows = table.matchAll(/^ *(-?\d+)(?:ns|B)? +\S+% +\S+% +(-?\d+)(?:ns|B)? +\S+% +(.*)$/gm);
  const weights = new Map(
    [...rows].map(([, flat, cum, name]) => [name.replace(/ \((partial-)?inline\)$/, ""), { flat: +flat, cum: +cum }]),
  );
  assert.ok(weights.size > 0 || table.includes("accounting for 0,"), table);
  return weights;
}

/** The first number in a text, such as 1017 in `all: 1,017 (100%)`. */
export const numberIn = (/** @type {string | null} */ text) =>
  Number(text?.replaceAll(",", "").match(/[-+]?\d+(\.\d+)?/)?.[0]);

export const isFirefox = process.env.ENGINE === "firefox";

export function launch() {
  mkdirSync(DOWNLOADS, { recursive: true });
  const path = (/** @type {string} */ name) => execFileSync("which", [name], { encoding: "utf8" }).trim();
  return isFirefox
    ? firefox.launch({ channel: "moz-firefox", executablePath: path("firefox-esr"), downloadsPath: DOWNLOADS })
    : chromium.launch({ executablePath: path("chromium"), downloadsPath: DOWNLOADS });
}

/** The profile that Go's compiler is optimised with: 3,106 functions. */
export const compilerProfile = () =>
  join(execFileSync("go", ["env", "GOROOT"], { encoding: "utf8" }).trim(), "src/cmd/compile/default.pgo");

/** @param {Page} page */
export const unfold = (page) =>
  page.evaluate(() => document.querySelectorAll(".fold").forEach((fold) => fold.setAttribute("open", "")));

/**
 * Opens a file offline with its sections unfolded, runs `check` on it, and fails on any console message, error or request.
 * @param {import("playwright-core").Browser} browser
 * @param {string} path
 * @param {(page: Page) => Promise<void>} check
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function visit(browser, path, check, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, offline: true, ...options });
  const [page, url] = [await context.newPage(), pathToFileURL(path).href];
  /** @type {string[]} */
  const trouble = [];
  page.setDefaultTimeout(30_000);
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(String(error.stack)));
  page.on("request", (request) => request.url().split("#")[0] === url || trouble.push(`requested ${request.url()}`));
  try {
    await page.goto(url);
    await unfold(page);
    await check(page);
  } finally {
    await context.close();
    assert.deepEqual(trouble, []);
  }
}

/**
 * Serves an input, and runs `check` on its page.
 * @param {import("playwright-core").Browser} browser
 * @param {string[]} words
 * @param {(page: Page) => Promise<void>} check
 */
export async function serve(browser, words, check) {
  const server = spawn(program, ["-http=:0", "-no_browser", "-q", ...words]);
  const context = await browser.newContext({ viewport: { width: 1400, height: 900 } });
  try {
    const [said] = await once(server.stderr, "data");
    const page = await context.newPage();
    /** @type {string[]} */
    const trouble = [];
    page.on("pageerror", (error) => trouble.push(String(error.stack)));
    await page.goto(String(said).match(/http:\S+/)?.[0] ?? assert.fail(String(said)));
    await check(page);
    assert.deepEqual(trouble, []);
  } finally {
    await context.close();
    server.kill();
  }
}

/**
 * The text of the cells of a table's visible rows.
 * @param {Page} page
 * @param {string} id
 */
export function tableRows(page, id) {
  return page
    .locator(`#${id} > tbody > tr:visible:not(.calls)`)
    .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent?.trim() ?? "")));
}

/**
 * A flame graph's frames of this name.
 * @param {Page} page
 * @param {string} name
 */
export function frames(page, name, flame = "#main-flame") {
  return page.locator(`${flame} .frame[aria-label^=${JSON.stringify(`${name}: `)}]`);
}

/** @param {import("playwright-core").Locator} frame */
export async function weightOf(frame) {
  return numberIn((await frame.getAttribute("aria-label"))?.split(": ").at(-1) ?? "");
}

/**
 * Clicks a link, and returns the path of a file with what it downloads.
 * @param {Page} page
 * @param {string} selector
 */
export async function download(page, selector) {
  // Firefox gives no event for a file that a script has made, so the folder is watched.
  const known = readdirSync(DOWNLOADS);
  await page.click(selector);
  for (let attempt = 0; attempt < 300; attempt++) {
    await setTimeout(100);
    const added = readdirSync(DOWNLOADS).filter((name) => !known.includes(name));
    const isWhole = added.length === 1 && !/\.(part|crdownload)$/.test(added[0]);
    if (isWhole && statSync(join(DOWNLOADS, added[0])).size > 0) return join(DOWNLOADS, added[0]);
  }
  assert.fail("nothing was downloaded");
}

/**
 * Types into a box and presses Enter. In Firefox, `fill` does not count as a change.
 * @param {Page} page
 * @param {string} name
 * @param {string} text
 */
export async function enter(page, name, text) {
  await page.locator(`[name=${name}]`).pressSequentially(text);
  await page.keyboard.press("Enter");
}
