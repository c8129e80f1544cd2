// Opens each page's download in real pprof, under each sample type and a filter.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { METRONOME, download, enter, fixture, launch, report, serve, top, visit } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const [CPU, HEAP] = [fixture("profiles/go-cpu.pb.gz"), fixture("profiles/go-heap.pb.gz")];

/** @param {string[]} words */
const pprof = (...words) =>
  execFileSync("pprof", ["-symbolize=none", "-nodefraction=0", ...words], { encoding: "utf8", stdio: "pipe" });

/**
 * @param {import("./support.mjs").Page} page
 * @param {string} focus
 */
async function checkEachType(page, focus) {
  await enter(page, "focus", focus);
  const select = page.locator("[name=sample_index], [name=weight]");
  const values = await select.locator("option").evaluateAll((all) => all.map((one) => one.getAttribute("value") ?? ""));
  assert.ok(values.length > 1);
  for (const value of values) {
    await select.selectOption(value);
    await page.locator("body:not([aria-busy])").waitFor();
    const shown = (await page.innerText("#flame-status")).match(/^all: ([-+]?[\d,.]+) ?([a-zµA-Z]*)/);
    if (!shown || shown[1] === "0") continue;
    const [number, unit] = [shown[1].replaceAll(",", ""), shown[2].replace("µ", "u")];
    const text = pprof("-top", ...(unit ? [`-unit=${unit}`] : []), await download(page, "#download"));
    const inPprof = Number(text.match(/accounting for (-?[\d.]+)/)?.[1]);
    const lastDigit = 10 ** -(number.split(".")[1]?.length ?? 0);
    assert.ok(Math.abs(inPprof - Number(number)) <= (unit ? lastDigit : 0), `${value}: ${shown[0]}\n${text}`);
  }
}

for (const { name, words, focus } of [
  { name: "a CPU profile", words: [CPU], focus: "flate" },
  { name: "a heap profile", words: [HEAP], focus: "json" },
  { name: "a trace", words: [METRONOME, "-p", "metronome"], focus: "poll|relay" },
]) {
  test(`pprof gets the total of the page of ${name}`, () =>
    visit(browser, report("html", ...words), (page) => checkEachType(page, focus)));
  test(`pprof gets the total of the served view of ${name}`, () =>
    serve(browser, words, (page) => checkEachType(page, focus)));
}

test("a filtered download keeps the lines, the program, the duration and the other sample types", () =>
  visit(browser, report("html", CPU), async (page) => {
    await enter(page, "focus", "flate");
    await enter(page, "hide", "findMatch|mallocgc");
    const file = await download(page, "#download");
    const heading = (/** @type {string} */ text) => text.match(/^(File|Time|Duration):[^,\n]*/gm);
    assert.deepEqual(heading(pprof("-top", file)), heading(pprof("-top", CPU)));
    for (const type of ["samples", "cpu"]) {
      const options = ["-lines", `-sample_index=${type}`, "-unit=ns"];
      assert.deepEqual(top(file, ...options), top(CPU, ...options, "-focus=flate", "-hide=findMatch|mallocgc"));
    }
    assert.doesNotMatch(pprof("-raw", file), /findMatch|encoding\/json/);
  }));
