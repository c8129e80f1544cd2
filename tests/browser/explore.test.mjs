// What a reader can ask of a page: other sample types, filters, labels, threads and spans of time.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { SUBJECTS, questions, readShown } from "./questions.mjs";
import { DESKTOP, METRONOME, download, enter, fixture, frames, launch, numberIn, report } from "./support.mjs";
import { tableRows, top, visit, wakegraph, weightOf } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

for (const subject of SUBJECTS) {
  test(`random filters, sample types and searches in ${subject.name} give top's figures`, () => {
    const words = subject.words();
    return visit(browser, report("html", ...words), async (page) => {
      for (const { fragment, check } of questions(subject, words, 8)) {
        await page.evaluate((fragment) => {
          location.hash = fragment;
          return new Promise((resolve) => addEventListener("hashchange", () => resolve(null), { once: true }));
        }, fragment);
        check(await page.evaluate(readShown));
      }
    });
  });
}

const [CPU, HEAP] = [fixture("profiles/go-cpu.pb.gz"), fixture("profiles/go-heap.pb.gz")];
const SAMPLES = [CPU, "--sample-index", "samples"];
const total = (/** @type {string[]} */ ...words) =>
  [...top(...words).values()].reduce((sum, { flat }) => sum + flat, 0);

test("the headline, the graph and the download follow the sample type", () =>
  visit(browser, report("html", HEAP), async (page) => {
    await page.selectOption("[name=sample_index]", "alloc_objects");
    assert.equal(await page.innerText("#flame-status"), "all: 23,403,275 (100.0%)");
    assert.match(await page.locator("h1:visible").innerText(), /alloc_objects|objects/);
    assert.match((await page.locator("figure:visible details").textContent()) ?? "", /Type: alloc_objects/);
    assert.equal(total(await download(page, "#download")), 23_403_275);
  }));

test("the download has the report's own sample type first", () =>
  visit(browser, report("html", HEAP, "--sample-index", "alloc_objects"), async (page) => {
    assert.equal(total(await download(page, "#download")), 23_403_275);
  }));

test("a row focuses, a label narrows, and the link and the download carry both", () =>
  visit(browser, report("html", ...SAMPLES), async (page) => {
    await page.fill("[name=filter]", "^runtime.mallocgc$");
    await page.click("#top-woken button.name");
    await page.locator("#functions").getByRole("button", { name: "Focus" }).click();
    await page.locator("#label-table").getByRole("button", { name: "zip" }).click();
    await enter(page, "hide", "sweep");
    await page.reload();

    const options = ["--focus=^runtime\\.mallocgc$", "--hide=sweep", "--tagfocus=route=^zip$"];
    assert.equal(await weightOf(frames(page, "all")), total(...SAMPLES, ...options));
    assert.match(await page.innerText("#neighbours h3.name"), /^runtime\.mallocgc: /);
    assert.match(
      (await page.textContent("#neighbours pre")) ?? "",
      /^wakegraph svg .*--focus='\^runtime\\\.mallocgc\$' --hide=sweep/,
    );
    assert.deepEqual(top(await download(page, "#download")), top(...SAMPLES, ...options));
  }));

test("a frame and a box can be ignored", () =>
  visit(browser, report("html", ...SAMPLES), async (page) => {
    await page.click("nav a[href='#graphs']");
    await page.fill("[name=graph-find]", "memclrNoHeapPointers");
    const box = await page.locator(".node[data-name='runtime.memclrNoHeapPointers']:visible").boundingBox();
    await page.mouse.click((box?.x ?? 0) + 10, (box?.y ?? 0) + 10);
    await page.locator("#box-actions").getByRole("button", { name: "Ignore" }).click();
    await frames(page, "runtime.gcBgMarkWorker").first().click();
    await page.locator("#frame-actions").getByRole("button", { name: "Ignore" }).click();
    const ignore = "^runtime\\.memclrNoHeapPointers$|^runtime\\.gcBgMarkWorker$";
    assert.equal(await page.inputValue("[name=ignore]"), ignore);
    assert.equal(await weightOf(frames(page, "all")), total(...SAMPLES, "--ignore", ignore));
  }));

test("a pattern that is no regular expression is named, and filters nothing", () =>
  visit(browser, report("html", ...SAMPLES), async (page) => {
    await enter(page, "focus", "(*");
    assert.match(await page.innerText("#filter-status"), /^That is not applied/);
    assert.equal(await weightOf(frames(page, "all")), total(...SAMPLES));
  }));

test("a trace's process, thread and weight can be chosen", () =>
  visit(browser, report("html", DESKTOP), async (page) => {
    await page.selectOption("[name=pid]", "293");
    assert.equal(await weightOf(frames(page, "all")), total(DESKTOP, "-p", "293"));
    await page.selectOption("[name=tid]", "313");
    assert.equal(await weightOf(frames(page, "all")), total(DESKTOP, "--thread", "313"));
    await page.selectOption("[name=weight]", "ready");
    const readyMs = total(DESKTOP, "--thread", "313", "--weight", "ready", "--unit", "ns") / 1e6;
    assert.equal(
      await page.getAttribute("#main-flame .frame", "aria-label").then(numberIn),
      Number(readyMs.toFixed(2)),
    );
  }));

test("a drag on the timeline lists who woke in that span, as the summary of that window does", () =>
  visit(browser, report("html", METRONOME), async (page) => {
    await page.locator(".timeline").scrollIntoViewIfNeeded();
    const { x, y, width } = (await page.locator(".timeline").boundingBox()) ?? assert.fail();
    await page.mouse.move(x + width * 0.3, y + 60);
    await page.mouse.down();
    await page.mouse.move(x + width * 0.6, y + 60, { steps: 4 });
    await page.mouse.up();
    const [, from, to, count] = (await page.innerText("#span h3")).match(/From (\S+) s to (\S+) s: (\d+)/) ?? [];
    const summary = JSON.parse(wakegraph("summary", "--json", "--from", from, "--to", to, METRONOME));
    assert.equal(Number(count), summary.idle_wakeups);
    const [[thread, wakeups]] = await tableRows(page, "span-table");
    assert.deepEqual(
      [thread, Number(wakeups)],
      [`poller in metronome ${summary.threads[0].tid}`, summary.threads[0].idle_wakeups],
    );
  }));

test("a second label narrows the first", () =>
  visit(browser, report("html", DESKTOP), async (page) => {
    const pick = (/** @type {string} */ name) => page.locator("#label-table").getByRole("button", { name, exact: true });
    await page.click("#labels .more");
    await pick("chromium (browser)").or(pick("chromium")).first().click();
    const first = await weightOf(frames(page, "all"));
    await pick("timer interrupt").or(pick("timer")).first().click();
    const tagfocus = new URLSearchParams(new URL(page.url()).hash).get("tagfocus") ?? "";
    assert.match(tagfocus, /^\w+=.* && waker=/);
    const both = await weightOf(frames(page, "all"));
    assert.ok(both > 0 && both < first);
    assert.equal(both, total(DESKTOP, "--tagfocus", tagfocus));
  }));
