// `serve`, used as a reader would.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { METRONOME, download, enter, fixture, frames, launch, program, tableRows, top, wakegraph } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

/**
 * @param {string[]} words
 * @param {(page: import("./support.mjs").Page) => Promise<void>} check
 */
async function serve(words, check) {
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
 * Waits until the graph's legend has this text.
 * @param {import("./support.mjs").Page} page
 * @param {string} text
 */
async function graphCovers(page, text) {
  await page.locator("figure:visible details", { hasText: text }).waitFor();
  await page.locator("body:not([aria-busy])").waitFor();
}

const CPU = fixture("profiles/go-cpu.pb.gz");

test("every option redraws the graph and the tables, and lives in the URL", () =>
  serve([CPU], async (page) => {
    await page.selectOption("[name=sample_index]", "samples");
    await enter(page, "focus", "flate");
    await page.getByText("More options").click();
    await enter(page, "nodecount", "7");
    await page.selectOption("[name=granularity]", "files");
    await page.reload();
    await graphCovers(page, "focus=flate");

    const options = [CPU, "--sample-index=samples", "--focus=flate", "--granularity=files"];
    const [[name, { flat }]] = top(...options);
    assert.deepEqual((await tableRows(page, "top-woken"))[0].slice(0, 2), [name, String(flat)]);
    const dot = wakegraph("dot", ...options, "--nodecount=7");
    assert.equal(await page.locator(".node[data-name$='.go']:visible, .node[data-name$='.s']:visible").count(), 7);
    await page.getByText("More options").click();
    assert.equal(readFileSync(await download(page, "a[data-path=dot]"), "utf8"), dot);
  }));

test("peek is a click from a function", () =>
  serve([CPU], async (page) => {
    await page.locator("#top-woken button.name").first().click();
    const link = await page.locator("#functions").getByRole("link", { name: "peek" }).getAttribute("href");
    await page.goto(new URL(link ?? "", page.url()).href);
    assert.equal(await page.innerText("pre"), wakegraph("peek", "^runtime\\.memclrNoHeapPointers$", CPU));
  }));

test("a wrong pattern is explained in the page", () =>
  serve([CPU], async (page) => {
    await enter(page, "focus", "(");
    await page.locator("#filter-status", { hasText: /No filter is applied.*focus/ }).waitFor();
  }));

test("a trace's code graph follows the thread and the side", () =>
  serve([METRONOME], async (page) => {
    await page.getByRole("button", { name: "Code", exact: true }).click();
    await page.selectOption("[name=tid]", "120");
    await page.getByText("More options").click();
    await page.selectOption("[name=sides]", "waker");
    await page.locator(".node[data-name=post_task]:visible").waitFor();
    await page.locator(".node[data-name=wait_for_task]:visible").waitFor({ state: "detached" });
    await frames(page, "post_task").waitFor();
  }));
