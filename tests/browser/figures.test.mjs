// Figures that are easy to get wrong: searches of thin frames, links from findings, and diffs.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { DESKTOP, METRONOME, compilerProfile, fixture, frames, launch, numberIn, report } from "./support.mjs";
import { scratchFile, tableRows, top, visit, wakegraph, weightOf } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const CPU = fixture("profiles/go-cpu.pb.gz");

/** @param {import("./support.mjs").Page} page */
const followLink = (page, place = 0) =>
  page
    .getByText("See its stacks")
    .nth(place)
    .evaluate((link) => /** @type {HTMLElement} */ (link).click());

/**
 * @param {import("./support.mjs").Page} page
 * @param {string | null} text Null cancels the prompt.
 */
async function searchFile(page, text) {
  page.once("dialog", (dialog) => (text === null ? dialog.dismiss() : dialog.accept(text)));
  await page.click("#search");
  return (await page.textContent("#search")) ?? "";
}

/**
 * Too many stacks for a page to hold, with `thin` at the end of every tenth.
 * @param {string} name
 * @param {number} weight Of each stack that ends in `thin`.
 */
function largeProfile(name, weight) {
  const stackOf = (/** @type {number} */ at) =>
    Array.from({ length: 16 }, (_, depth) => `f${(at * (depth + 7)) % (997 - depth)}`);
  const lines = Array.from({ length: 30_000 }, (_, at) => stackOf(at).join(";") + (at % 10 ? " 2" : `;thin ${weight}`));
  return scratchFile(name, lines.join("\n"));
}

test("a flame graph file's search counts frames too thin to draw", () =>
  visit(browser, report("flamegraph", compilerProfile()), async (page) => {
    assert.match(await searchFile(page, "^runtime\\.mallocgc$"), /\(9\.9%\)/);
  }));

test("a flame graph file's search takes a pattern, and outlives a cancelled prompt", () =>
  visit(browser, report("flamegraph", CPU), async (page) => {
    assert.match(await searchFile(page, "json|flate"), /\(49\.6%\)/);
    assert.match(await searchFile(page, null), /\(49\.6%\)/);
  }));

test("a search in a diff too large to hold gives the table's figure, and the cut is told", () => {
  const diff = report("html", largeProfile("new.folded", 5), "--diff-base", largeProfile("old.folded", 2));
  return visit(browser, diff, async (page) => {
    assert.ok(await page.locator("#too-large").isVisible());
    await page.fill("[name=find]", "^thin$");
    assert.match(await page.innerText("#flame-matches"), /^Matches: \+9,000 /);
    await page.getByRole("button", { name: "Inverted" }).click();
    assert.match(await page.innerText("#flame-matches"), /^Matches: \+9,000 /);
  });
});

test("a search under a zoom tells the part in view from the whole", () =>
  visit(browser, report("html", scratchFile("zoom.folded", "a;x 10\na;y 30\nb;x 60\n")), async (page) => {
    await frames(page, "a").click();
    await page.fill("[name=find]", "x");
    assert.equal(await page.innerText("#flame-matches"), "In view: 10, 25.0% of it. In all: 70 (70.0%)");
    await page.keyboard.press("Escape");
    assert.equal(await page.innerText("#flame-status"), "all: 100 (100.0%)");
  }));

test("a finding's link tells foo from Foo", () =>
  visit(browser, report("html", scratchFile("case.folded", "main;foo 40\nmain;Foo 4\n")), async (page) => {
    await followLink(page);
    assert.equal(numberIn(await page.innerText("#flame-matches")), 40);
  }));

test("a finding's link leads to its own thread, not to all of that name", () =>
  visit(browser, report("html", DESKTOP), async (page) => {
    /** @type {{ tid: number }[]} */
    const findings = JSON.parse(wakegraph("summary", "--json", DESKTOP)).findings;
    for (const [tid, wakeups] of [
      [293, 88],
      [281, 46],
    ]) {
      await followLink(
        page,
        findings.findIndex((finding) => finding.tid === tid),
      );
      assert.equal(await weightOf(frames(page, "thread chromium")), wakeups);
    }
  }));

for (const options of [
  ["--focus", "wait_for_task"],
  ["--side", "waker"],
]) {
  test(`with ${options.join(" ")}, every link leads to stacks in view`, () =>
    visit(browser, report("html", METRONOME, ...options), async (page) => {
      for (let place = 0; place < (await page.locator("a.stacks:visible").count()); place++) {
        await followLink(page, place);
        assert.ok((await weightOf(frames(page, "all"))) > 0);
        assert.doesNotMatch(await page.innerText("#flame-matches"), /Matches: 0/);
      }
      assert.ok((await weightOf(frames(page, "all"))) > 0);
    }));
}

test("a diff names the caller under which a function changed", () => {
  const [old, now] = [10, 30].map((small) => scratchFile(`${small}.folded`, `big;work 1000\nsmall;work ${small}\n`));
  return visit(browser, report("html", now, "--diff-base", old), async (page) => {
    assert.match(await page.innerText(".findings p"), /changed most under small/i);
  });
});

test("a diff names its one loss among many larger gains", () => {
  const gains = Array.from({ length: 24 }, (_, at) => `main;gain${at} ${100 + at}\n`).join("");
  const [old, now] = [scratchFile("loss.folded", "main;loss 89\n"), scratchFile("gains.folded", gains)];
  return visit(browser, report("html", now, "--diff-base", old), async (page) => {
    assert.equal(await page.locator(".findings b.better:visible").innerText(), "-89");
    assert.ok((await tableRows(page, "top-woken")).some(([name, flat]) => name === "loss" && flat === "-89"));
    assert.match(await page.innerText("#graphs figcaption"), /red.*green/i);
  });
});

test("the table of a large profile finds a light function", () =>
  visit(browser, report("html", compilerProfile()), async (page) => {
    await page.fill("[name=filter]", "phiTighten");
    assert.match((await tableRows(page, "top-woken"))[0][0], /phiTighten/);
  }));

test("means are in order, and are no share of anything", () =>
  visit(browser, report("html", fixture("profiles/go-mutex.pb.gz"), "--mean"), async (page) => {
    const means = ["9.17us", "1.66us", "893ns"];
    assert.deepEqual(await page.locator(".findings b:visible").allInnerTexts(), means);
    assert.deepEqual(
      (await tableRows(page, "top-woken")).slice(0, 3).map((row) => row[1]),
      means,
    );
    assert.doesNotMatch((await page.innerText("#overview")) + (await page.innerText("#functions")), /%/);
  }));

test("a function of a trace lists its wakers, and the other side says where it is", () =>
  visit(browser, report("html", METRONOME), async (page) => {
    await page.fill("[name=filter]", "wait_for_task");
    await page.click("#top-woken button.name");
    assert.match(await page.locator("#functions .calls").innerText(), /Woken by[^]*post_task/);
    assert.equal(numberIn(await page.innerText("#functions .calls h3")), top(METRONOME).get("wait_for_task")?.cum);
    await page.locator("#functions").getByRole("button", { name: "Waker" }).click();
    assert.match(await page.innerText("#functions-status"), /on the Woken side/);
  }));

test("no label of a dense graph hides another, or a box", () =>
  visit(browser, report("svg", compilerProfile()), async (page) => {
    const hidden = await page.evaluate(() => {
      const frames = [...document.querySelectorAll(".backing, .node > rect")].map((one) => one.getBoundingClientRect());
      const depth = (/** @type {DOMRect} */ a, /** @type {DOMRect} */ b) =>
        Math.min(Math.min(a.right, b.right) - Math.max(a.x, b.x), Math.min(a.bottom, b.bottom) - Math.max(a.y, b.y));
      return frames.map((a, at) => frames.slice(0, at).filter((b) => depth(a, b) > 1.5).length);
    });
    assert.ok(hidden.length > 150);
    assert.equal(Math.max(...hidden), 0);
  }));
