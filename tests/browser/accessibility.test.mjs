// axe-core's rules, and what a keyboard or a finger can reach.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import axe from "axe-core";
import { METRONOME, fixture, launch, report, tableRows, visit } from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const metronome = report("html", METRONOME);
const diff = report("html", fixture("cases/diff-new.pb"), "--diff-base", fixture("cases/diff-old.pb"));

for (const [name, path, fragment] of [
  ["a trace", metronome, "span=3-9&function=wait_for_task&zoom=1&find=wait"],
  ["a filtered profile", report("html", fixture("profiles/go-cpu.pb.gz")), "focus=json"],
  ["a diff", diff, ""],
]) {
  test(`axe finds nothing serious in ${name}, light or dark`, () =>
    visit(browser, path, async (page) => {
      await page.goto(`${page.url()}#${fragment}`);
      await page.evaluate(axe.source);
      for (const theme of ["first", "other"]) {
        /** @type {axe.AxeResults} */
        const { violations, passes } = await page.evaluate("axe.run({ preload: false })");
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        const places = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
        assert.deepEqual(places, [], `the ${theme} theme`);
        assert.ok(passes.length > 20);
        await page.click("#theme");
      }
    }));
}

test("the keyboard picks a span of the timeline, and / goes to the nearest search", () =>
  visit(browser, metronome, async (page) => {
    await page.focus(".timeline");
    for (const key of ["ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight"]) await page.keyboard.press(key);
    assert.ok((await tableRows(page, "span-table")).length > 0);
    await page.click("nav a[href='#functions']");
    await page.keyboard.press("/");
    assert.equal(await page.locator(":focus").getAttribute("name"), "filter");
  }));

test("the keyboard's focus follows a function to the flame graph", () =>
  visit(browser, metronome, async (page) => {
    await page.locator("#top-woken button.name").first().click();
    await page.getByRole("button", { name: "Find in flame graph" }).press("Enter");
    assert.equal(await page.locator(":focus").getAttribute("id"), "flame");
  }));
