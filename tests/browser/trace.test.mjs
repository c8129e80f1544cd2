// The report of a trace, used as a reader would, against the numbers of `summary` and `top`.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { after, test } from "node:test";
import {
  DESKTOP,
  METRONOME,
  download,
  fixture,
  frames,
  launch,
  numberIn,
  report,
  tableRows,
  top,
  visit,
  wakegraph,
  weightOf,
} from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const [desktop, metronome] = [report("html", DESKTOP), report("html", METRONOME)];
/** @type {{ rate: number, idle_wakeups: number, findings: { text: string }[], wakers: object, threads: { tid: number, name: string, idle_wakeups: number, period_ms: number | null }[] }} */
const summary = JSON.parse(wakegraph("summary", "--json", DESKTOP));
const tidOf = (/** @type {string[]} */ row) => Number(row[0].split(" ").at(-1));

test("the first screen gives the rate, the first findings and the wake graph, on a short page under 1 MB", () =>
  visit(
    browser,
    desktop,
    async (page) => {
      await page.reload();
      assert.equal(numberIn(await page.textContent("h1")), Number(summary.rate.toFixed(1)));
      assert.equal(numberIn(await page.textContent(".figures dd")), summary.idle_wakeups);
      assert.equal(await page.textContent(".findings details p"), summary.findings[0].text);
      assert.ok(((await page.locator("#wakes .graph").boundingBox())?.y ?? Infinity) < 740);
      assert.ok((await page.evaluate(() => document.documentElement.scrollHeight)) < 3200);
      assert.ok(statSync(desktop).size < 1_000_000);
    },
    { viewport: { width: 1280, height: 800 } },
  ));

test("a box of the wake graph leads to its thread's stacks, and clears a span of time", () =>
  visit(browser, metronome, async (page) => {
    await page.goto(`${page.url()}#span=3-9`);
    await page.click("#wakes .node[data-name=relay]");
    assert.equal(await weightOf(frames(page, "all")), top(METRONOME).get("thread relay")?.cum);
    assert.ok(await page.locator("#span").isHidden());
  }));

test("each arrow of the wake graph leads to as many wakeups as it has", () =>
  visit(browser, metronome, async (page) => {
    const arrows = await page.locator("#wakes [data-arrow][role=link]").all();
    assert.ok(arrows.length >= 4);
    for (const arrow of arrows) {
      await arrow.press("Enter");
      const title = (await arrow.locator("title").textContent()) ?? "";
      assert.equal(await weightOf(frames(page, "all")), numberIn(title.split(": ").at(-1) ?? ""), title);
    }
  }));

test("the threads that were late are not those that slept", () =>
  visit(browser, desktop, async (page) => {
    assert.match(await page.innerText("#waits summary"), /the longest for [\d.]+ ms/);
    assert.doesNotMatch(await page.innerText("#longest-waits"), /HangWatcher|want of work/);
  }));

test("on a busy machine the headline counts what the findings do", () =>
  visit(browser, report("html", DESKTOP, "--from", "10.1", "-p", "redis-server"), async (page) => {
    assert.match(await page.innerText("h1"), /^Threads were woken/);
    assert.match(await page.innerText(".lede"), /0 of these 2 wakeups/);
  }));

test("a steady timer is level on the timeline", () =>
  visit(browser, report("html", fixture("cases/readers/quiet-compact.pftrace")), async (page) => {
    /** @type {number[]} */
    const ticker = JSON.parse((await page.textContent("#data")) ?? "").timeline.rates[0];
    assert.ok(
      ticker.every((rate) => Math.abs(rate / 10 - 1) < 0.05),
      `${ticker}`,
    );
  }));

test("the thread and waker tables hold the summary's counts", () =>
  visit(browser, desktop, async (page) => {
    await page.click("#threads .more");
    const threads = (await tableRows(page, "thread-table")).map((row) => [tidOf(row), numberIn(row[2])]);
    assert.deepEqual(
      threads,
      summary.threads.map((thread) => [thread.tid, thread.idle_wakeups]),
    );
    const wakers = (await tableRows(page, "waker-table")).map((row) => [row[0], numberIn(row[1])]);
    assert.deepEqual(Object.fromEntries(wakers), summary.wakers);
  }));

test("the tables of idle states and waits hold the figures of exits and waits", () =>
  visit(browser, desktop, async (page) => {
    const { states } = JSON.parse(wakegraph("exits", "--json", DESKTOP));
    assert.deepEqual(
      (await tableRows(page, "residency")).map((row) => numberIn(row[2])),
      states.map((/** @type {{ entries: number }} */ state) => state.entries),
    );
    const { longest } = JSON.parse(wakegraph("waits", "--json", DESKTOP));
    assert.match(
      await page.$eval("#waits tbody tr", (row) => row.textContent ?? ""),
      RegExp(`\\(${longest[0].tid}\\)`),
    );
  }));

test("threads sort by value both ways, with unknown values last, and can be filtered", () =>
  visit(browser, desktop, async (page) => {
    const periodic = summary.threads.filter((thread) => thread.period_ms !== null);
    const periods = periodic.map((thread) => Number(thread.period_ms)).sort((a, b) => a - b);
    const shown = async () =>
      (await tableRows(page, "thread-table"))
        .slice(0, periods.length)
        .map((row) => periodic.find((thread) => thread.tid === tidOf(row))?.period_ms);
    await page.click("#threads .more");
    await page.getByRole("button", { name: "Period" }).click();
    assert.deepEqual(await shown(), periods.toReversed());
    await page.keyboard.press("Enter");
    assert.deepEqual(await shown(), periods);
    await page.fill("[name=thread]", "REDIS");
    const redis = await tableRows(page, "thread-table");
    assert.ok(redis.length > 0 && redis.every((row) => row[1].includes("redis")));
  }));

test("the timeline's bins add up to all the wakeups", () =>
  visit(browser, desktop, async (page) => {
    const { binSeconds, rates } = JSON.parse((await page.textContent("#data")) ?? "").timeline;
    const lastSeconds = summary.idle_wakeups / summary.rate - (rates[0].length - 1) * binSeconds;
    let total = 0;
    for (const series of rates) {
      for (const [bin, rate] of series.entries())
        total += rate * (bin === series.length - 1 ? lastSeconds : binSeconds);
    }
    assert.equal(Math.round(total), summary.idle_wakeups);
    await page.hover(".timeline");
    assert.match(await page.innerText("#tooltip"), /wakeups a second/);
  }));

for (const side of ["woken", "waker"]) {
  test(`the ${side} side's table and search agree with top`, () =>
    visit(browser, desktop, async (page) => {
      const expected = top("--side", side, DESKTOP);
      expected.delete("unknown waker");
      await page.locator("#functions").getByRole("button", { name: side }).first().click();
      await page.click("#functions .more:visible");
      const rows = await tableRows(page, `top-${side}`);
      assert.deepEqual(
        new Map(rows.map((row) => [row[0], { flat: numberIn(row[1]), cum: numberIn(row[3]) }])),
        expected,
      );
      await page.locator(`#top-${side} button.name`).first().click();
      await page.getByRole("button", { name: "Find in flame graph" }).first().click();
      assert.equal(numberIn(await page.textContent("#flame-matches")), expected.get(rows[0][0])?.cum);
    }));
}

test("a woken frame leads to its waker, and that back to what it wakes", () =>
  visit(browser, metronome, async (page) => {
    const posted = top("--side", "waker", METRONOME).get("post_task")?.cum;
    await frames(page, "thread relay").click();
    assert.equal(await weightOf(frames(page, "thread relay")), top(METRONOME).get("thread relay")?.cum);
    assert.equal(await page.textContent("#other-side h3"), "What wakes thread relay");
    assert.equal(await weightOf(frames(page, "post_task", "#other-side")), posted);
    assert.equal(await frames(page, "forward_task", "#other-side").count(), 0);

    await frames(page, "post_task", "#other-side").click();
    assert.equal(await page.textContent("#flame [data-switch=side] [aria-pressed=true]"), "Waker");
    assert.equal(await page.textContent("#other-side h3"), "What post_task wakes");
    assert.equal(await weightOf(frames(page, "wait_for_task", "#other-side")), posted);
    assert.equal(await frames(page, "poll_for_work", "#other-side").count(), 0);
  }));

test("a finding leads to its thread's stacks and wakers", () =>
  visit(browser, metronome, async (page) => {
    await page.getByText("See its stacks").first().click();
    assert.equal(await page.textContent("#other-side h3"), "What wakes these stacks");
    assert.equal(await weightOf(frames(page, "all")), top(METRONOME).get("thread poller")?.cum);
    assert.equal(await page.innerText("#main-flame .match"), "poll_for_work");
  }));

test("the view survives a reload, and Back undoes a step", () =>
  visit(browser, metronome, async (page) => {
    await page.getByRole("button", { name: "Inverted" }).click();
    await page.fill("[name=find]", "poll");
    await frames(page, "poll_for_work").first().click();
    const status = await page.innerText("#flame-status");
    assert.equal(numberIn(status), top(METRONOME).get("poll_for_work")?.flat);
    await page.click("nav a[href='#flame']");
    await page.reload();
    assert.equal(await page.innerText("#flame-status"), status);
    assert.equal(await page.inputValue("[name=find]"), "poll");
    await page.click("#flame-reset");
    assert.match(await page.innerText("#flame-status"), /^all/);
    await page.goBack();
    await page.getByText(status).waitFor();
  }));

test("the copied summary is Markdown with the headline and the findings", () =>
  visit(
    browser,
    metronome,
    async (page) => {
      await page.click("#copy");
      await page.getByText("Copied").waitFor();
      const markdown = await page.evaluate(() => navigator.clipboard.readText());
      assert.ok(markdown.startsWith(`### ${await page.textContent("h1")}\n`), markdown);
      assert.match(markdown, /^1\. \*\*poller\*\*.*poll_for_work/m);
    },
    { permissions: ["clipboard-read", "clipboard-write"] },
  ));

test("the download is the trace's pprof export", () =>
  visit(browser, metronome, async (page) => {
    const saved = await download(page, "#download");
    for (const type of ["woken_all", "waker_all"]) {
      const direct = top("--frames", "all", "--sample-index", type, METRONOME);
      assert.deepEqual(top("--sample-index", type, saved), direct);
    }
  }));

test("a diff of traces leads with the finding whose rate changed most", () => {
  const inputs = [fixture("linux/metronome-slow-poll.perf-script.txt.gz"), "--diff-base", METRONOME];
  const { threads, findings } = JSON.parse(wakegraph("summary", "--json", ...inputs)).diff;
  const [change] = threads;
  return visit(browser, report("html", ...inputs), async (page) => {
    assert.match(await page.innerText("h1"), /^Wakeups fell/);
    assert.match(await page.innerText(".lede"), /compares rates/);
    assert.match(await page.innerText(".findings h3"), /^poller/);
    assert.equal(await page.innerText(".findings b"), `${(findings[0].rate - findings[0].base_rate).toFixed(1)}/s`);
    assert.ok(Math.abs((await weightOf(frames(page, "thread poller"))) - change.change) < 0.02);
  });
});
