// `serve`, used as a reader would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { METRONOME, download, enter, fixture, launch, serve, tableRows, top, wakegraph } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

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
  serve(browser, [CPU], async (page) => {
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
  serve(browser, [CPU], async (page) => {
    await page.locator("#top-woken button.name").first().click();
    const link = await page.locator("#functions").getByRole("link", { name: "peek" }).getAttribute("href");
    await page.goto(new URL(link ?? "", page.url()).href);
    assert.equal(await page.innerText("pre"), wakegraph("peek", "^runtime\\.memclrNoHeapPointers$", CPU));
  }));

test("a wrong pattern is explained over the same figures, and a Go name matches as text", () =>
  serve(browser, [CPU], async (page) => {
    await page.selectOption("[name=sample_index]", "samples");
    await graphCovers(page, "Type: samples");
    const before = await page.innerText("#flame-status");
    await enter(page, "focus", "(");
    await page.locator("#filter-status", { hasText: /That is not applied.*focus/ }).waitFor();
    assert.equal(await page.innerText("#flame-status"), before);
    await page.fill("[name=focus]", "");
    await enter(page, "focus", "(*compressor).deflate");
    await page.locator(".node[data-name='compress/flate.(*compressor).deflate']:visible").waitFor();
  }));

test("a trace's code graph follows the thread, and peek finds a waker", () =>
  serve(browser, [METRONOME], async (page) => {
    await page.selectOption("[name=tid]", "120");
    await graphCovers(page, "Type");
    await page.locator(".viewport .node[data-name=poll_for_work]:visible").waitFor({ state: "detached" });
    await page.locator(".viewport .node[data-name=post_task]:visible").click();
    await page.locator("#box-actions").getByRole("link", { name: "peek" }).click();
    await page.getByText(/woken by this|wakes this|\| post_task/).waitFor();
  }));

test("pprof's addresses work, the graph fills the window, and the command line's filter is in the bar", () =>
  serve(browser, [CPU, "-hide=sweep"], async (page) => {
    await page.goto(new URL("/ui/?f=flate&si=samples&nf=0.1", page.url()).href);
    await graphCovers(page, "focus=flate");
    assert.deepEqual([await page.inputValue("[name=focus]"), await page.inputValue("[name=hide]")], ["flate", "sweep"]);
    assert.match(await page.innerText("#filter-status"), /nodefraction=0\.1/);
    const bar = (await page.locator("#filters").boundingBox()) ?? assert.fail();
    const search = (await page.locator("[name=graph-find]").boundingBox()) ?? assert.fail();
    assert.ok(search.y >= bar.y + bar.height && search.y < 300, JSON.stringify([bar, search]));
    const expected = top(CPU, "-hide=sweep", "-focus=flate", "-sample_index=samples");
    assert.deepEqual(top(await download(page, "#download")), expected);

    await page.goto(new URL("/ui/source?f=memclrNoHeap", page.url()).href);
    assert.ok((await page.locator(".listing .weighted").count()) > 0);
    await page.getByText("Back to the graph").click();
    await page.locator("#graphs").waitFor();
  }));

test("emptying the box of the server's own filter turns it off", () =>
  serve(browser, [CPU, "-focus=json"], async (page) => {
    assert.equal(await page.inputValue("[name=focus]"), "json");
    await page.locator("[name=focus]").selectText();
    await page.keyboard.press("Backspace");
    await page.keyboard.press("Enter");
    await page.locator("#flame-status", { hasText: "(100.0%)" }).waitFor();
  }));
