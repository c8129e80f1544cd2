// The report of a profile or a diff: its flame graph, graph and top table.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { fixture, frames, launch, numberIn, report, scratchFile, tableRows, top, visit, weightOf } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const stacks = scratchFile(
  "stacks.folded",
  "main;parse;lex 30\nmain;parse;parse;lex 10\nmain;draw;lex 5\nmain;draw 55\n",
);
const small = report("html", stacks);
const CPU = ["--sample-index", "samples", fixture("profiles/go-cpu.pb.gz")];
const cpu = report("html", ...CPU);

test("the top table has top's rows, and sorts by total", () =>
  visit(browser, cpu, async (page) => {
    const expected = top(...CPU);
    await page.click("#functions .more");
    await page.getByRole("button", { name: "Total", exact: true }).click();
    const rows = await tableRows(page, "top-woken");
    assert.deepEqual(new Map(rows.map((row) => [row[0], { flat: numberIn(row[1]), cum: numberIn(row[3]) }])), expected);
    assert.deepEqual(
      rows.map((row) => numberIn(row[3])),
      [...expected.values()].map(({ cum }) => cum).sort((a, b) => b - a),
    );
  }));

test("a function opens its callers, and a caller opens in turn", () =>
  visit(browser, small, async (page) => {
    const calls = async () =>
      (await page.locator(".calls ul").allInnerTexts()).map((list) => list.replace(/\s+/g, " "));
    await page.locator("#top-woken").getByRole("button", { name: "lex" }).click();
    assert.deepEqual(await calls(), ["40 88.9% parse 5 11.1% draw", ""]);
    await page.locator(".calls").getByRole("button", { name: "draw" }).click();
    assert.deepEqual(await calls(), ["60 100.0% main", "5 8.3% lex"]);
  }));

test("a search counts a recursive stack once, and takes brackets as text", () =>
  visit(browser, small, async (page) => {
    await page.fill("[name=find]", "PARSE");
    assert.equal(await page.innerText("#flame-matches"), "Matches: 40 (40.0%)");
    assert.equal(await page.locator("#main-flame .match").count(), 2);
    await page.fill("[name=find]", "(*");
    assert.equal(await page.innerText("#flame-matches"), "Matches: 0 (0.0%)");
  }));

test("the flame graph zooms and inverts from the keyboard", () =>
  visit(browser, small, async (page) => {
    const width = async (/** @type {string} */ name) => (await frames(page, name).first().boundingBox())?.width ?? 0;
    assert.ok(Math.abs((await width("parse")) / (await width("all")) - 0.4) < 0.005);
    await page.focus("[name=find]");
    for (const key of ["Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
    assert.equal(await page.innerText("#flame-status"), "parse: 40 (40.0%)");
    assert.equal(await width("parse"), await width("all"));
    assert.equal(await frames(page, "draw").count(), 0);
    await page.keyboard.press("Escape");
    assert.equal(await frames(page, "draw").count(), 1);
    await page.getByRole("button", { name: "Inverted" }).press("Enter");
    assert.equal(await weightOf(frames(page, "lex")), 45);
  }));

test("a selected box keeps its neighbours lit, and a search finds boxes", () =>
  visit(browser, small, async (page) => {
    const names = (/** @type {string} */ selector) =>
      page.locator(selector).evaluateAll((nodes) => nodes.map((node) => node.dataset.name).sort());
    await page.click(".node[data-name=draw]");
    assert.deepEqual(await names(".node:not(.faded)"), ["draw", "lex", "main"]);
    await page.fill("[name=graph-find]", "lex|parse");
    assert.deepEqual(await names(".node.match"), ["lex", "parse"]);
  }));

test("a graph zooms, follows a drag, and fits again", () =>
  visit(browser, cpu, async (page) => {
    const box = async (/** @type {string} */ selector) =>
      (await page.locator(`${selector}:visible`).boundingBox()) ?? assert.fail();
    await page.click("nav a[href='#graphs']");
    const first = await box(".graph");
    await page.getByRole("button", { name: "Zoom in" }).click();
    const zoomed = await box(".graph");
    assert.ok(zoomed.width > first.width * 1.25);
    const { y } = await box(".viewport");
    await page.mouse.move(700, y + 50);
    await page.mouse.down();
    await page.mouse.move(700, y + 150, { steps: 5 });
    await page.mouse.up();
    assert.ok(Math.abs((await box(".graph")).y - zoomed.y - 100) < 2);
    assert.equal(await page.locator(".node.selected").count(), 0);
    await page.getByRole("button", { name: "Fit", exact: true }).click();
    assert.ok((await box(".graph")).height <= (await box(".viewport")).height);
  }));

test("a graph's place outlives a reload", () =>
  visit(browser, cpu, async (page) => {
    const place = () =>
      page
        .locator(".viewport:visible")
        .evaluate(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop].map(Math.round));
    await page.click("nav a[href='#graphs']");
    await page.locator(".viewport:visible").evaluate((viewport) => viewport.scrollTo(120, 700));
    await page.waitForFunction(() => location.hash.includes("pan=120"));
    await page.reload();
    assert.deepEqual(await place(), [120, 700]);
  }));

test("a graph file fits its window, zooms with the wheel and follows a drag", () =>
  visit(browser, report("svg", ...CPU), async (page) => {
    const box = () => page.locator(".graph").evaluate((graph) => graph.getBoundingClientRect().toJSON());
    const first = await box();
    assert.ok(first.bottom < 901);
    await page.mouse.move(200, 400);
    await page.mouse.down();
    await page.mouse.move(300, 400, { steps: 4 });
    await page.mouse.up();
    assert.ok(Math.abs((await box()).x - first.x - 100) < 2);
    await page.mouse.wheel(0, -100);
    await page.waitForFunction(
      (width) => (document.querySelector(".graph")?.getBoundingClientRect().width ?? 0) > width * 1.2,
      first.width,
    );
  }));

test("in a diff, a caller whose changes cancel out keeps its width", () => {
  const diff = report("html", fixture("cases/diff-new.pb"), "--diff-base", fixture("cases/diff-old.pb"));
  return visit(browser, diff, async (page) => {
    assert.equal(await weightOf(frames(page, "main")), 0);
    assert.ok(((await frames(page, "main").boundingBox())?.width ?? 0) > 1000);
    const shares = (await tableRows(page, "top-woken")).map((row) => row[2]);
    assert.deepEqual(shares.slice(0, 2).sort(), ["+25.0%", "-25.0%"]);
  });
});

test("values keep their unit in the scripted parts", () =>
  visit(browser, report("html", fixture("profiles/go-heap.pb.gz")), async (page) => {
    assert.equal(await page.innerText("#flame-status"), `all: ${await page.innerText(".figures dd")} (100.0%)`);
    assert.match(await page.innerText("#flame-status"), /\dMB/);
  }));

test("a flame graph file zooms and searches", () =>
  visit(browser, report("flamegraph", stacks), async (page) => {
    const rect = (/** @type {string} */ name) => page.locator(`.box[data-brief=${name}] rect`).first();
    await rect("parse").click();
    assert.equal((await rect("parse").boundingBox())?.width, (await rect("main").boundingBox())?.width);
    assert.equal(await rect("draw").isVisible(), false);
    page.once("dialog", (dialog) => dialog.accept("lex"));
    await page.click("#search");
    assert.equal(await page.textContent("#search"), "Search. Matches: 45 (45.0%)");
  }));
