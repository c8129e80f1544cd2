// Reports under hard conditions: odd names, blocked scripts, small screens and damaged links.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  DESKTOP,
  METRONOME,
  fixture,
  frames,
  isFirefox,
  launch,
  report,
  scratchFile,
  tableRows,
  unfold,
  visit,
} from "./support.mjs";

const browser = await launch();
after(() => browser.close());

const desktop = report("html", DESKTOP);
const MARKUP = ["</script><!--", "<img src=x onerror=console.log(1)>", '"><svg onload=console.log(2)>', "]]>&amp<b>"];
const markup = scratchFile("<b>markup.folded", MARKUP.map((name, at) => `main;${name} ${9 - at}\n`).join(""));

test("names that look like markup are shown as text", () =>
  visit(browser, report("html", markup), async (page) => {
    assert.deepEqual(
      (await tableRows(page, "top-woken")).map((row) => row[0]),
      [...MARKUP, "main"],
    );
    for (const name of MARKUP) {
      await frames(page, name).hover();
      assert.ok((await page.innerText("#tooltip")).startsWith(name));
    }
    await page.locator("#top-woken").getByRole("button", { name: "main" }).click();
    assert.deepEqual(await page.locator(".calls .name").allInnerTexts(), MARKUP);
    assert.equal(await page.locator("img, [onload], [onerror]").count(), 0);
    assert.equal(await page.innerText(".subject"), "<b>markup.folded");
  }));

for (const command of /** @type {const} */ (["svg", "flamegraph"])) {
  test(`${command} files are well-formed whatever the names hold`, async () => {
    const cases = ["quote-in-label", "newline-in-name", "not-utf8", "20k-name", "rust-and-windows-names"];
    const controls = scratchFile("controls.folded", "main;a\u001b[31m\u0001\uffff 1\n");
    for (const input of [markup, controls, ...cases.map((name) => fixture(`cases/${name}.pb`))]) {
      await visit(browser, report(command, input), async (page) => {
        assert.equal(await page.locator("parsererror, img, [onload]").count(), 0, input);
        assert.ok((await page.locator(".node, .box").count()) >= 2, input);
      });
    }
  });
}

test("every label of a graph fits its box", async () => {
  for (const input of [DESKTOP, fixture("profiles/go-cpu.pb.gz"), fixture("cases/rust-and-windows-names.pb")]) {
    await visit(browser, report("svg", input), async (page) => {
      const spills = await page.locator(".node").evaluateAll((nodes) =>
        nodes.flatMap((node) => {
          const [box, ...lines] = [...node.querySelectorAll("rect, text")].map((part) => part.getBoundingClientRect());
          return lines.some((line) => line.width > box.width || line.bottom > box.bottom) ? [node.dataset.name] : [];
        }),
      );
      assert.deepEqual(spills, []);
    });
  }
});

test("findings, tables and graphs show where scripts and styles are blocked", async () => {
  const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'">`;
  const blocked = scratchFile("blocked.html", readFileSync(desktop, "utf8").replace("<head>", `<head>${policy}`));
  const page = await browser.newPage();
  await page.goto(pathToFileURL(blocked).href);
  await unfold(page);
  assert.equal(await page.locator("body.scripted").count(), 0);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).margin), "8px");
  for (const part of [".findings p", "#thread-table td", "#top-waker td", ".area", ".box rect", ".calltree .name"]) {
    assert.ok(await page.locator(part).first().isVisible(), part);
  }
  assert.equal(await page.locator(".graph:visible").count(), 2);
  assert.notEqual(
    await page
      .locator(".node rect")
      .first()
      .evaluate((box) => getComputedStyle(box).fill),
    "rgb(0, 0, 0)",
  );
  assert.equal(await page.locator("button:visible, input:visible").count(), 0);
  await page.close();
});

test("a laptop's screen shows the link to every section", async () => {
  for (const width of [1024, 1200, 1366]) {
    const check = async (/** @type {import("playwright-core").Page} */ page) =>
      assert.ok(await page.locator("nav").evaluate((nav) => nav.scrollWidth === nav.clientWidth), `${width}`);
    await visit(browser, desktop, check, { viewport: { width, height: 800 } });
  }
});

for (const width of [400, 2000]) {
  test(`nothing sticks out of a screen ${width} pixels wide`, async () => {
    for (const path of [desktop, report("html", fixture("cases/20k-name.pb"))]) {
      const check = async (/** @type {import("playwright-core").Page} */ page) =>
        assert.ok(await page.locator("html").evaluate((root) => root.scrollWidth === root.clientWidth));
      await visit(browser, path, check, { viewport: { width, height: 800 } });
    }
  });
}

test(
  "the theme follows the system until the reader switches it",
  { skip: isFirefox && "its theme cannot be set" },
  () =>
    visit(
      browser,
      desktop,
      async (page) => {
        const red = () => page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice(4)));
        assert.ok((await red()) < 50);
        await page.click("#theme");
        assert.ok((await red()) > 200);
      },
      { colorScheme: "dark" },
    ),
);

test("a damaged fragment gives the default view", () =>
  visit(browser, report("html", METRONOME), async (page) => {
    await page.goto(`${page.url()}#side=x&zoom=1e9&node=-1&function=x&sort-thread-table=99d&scale=-3&find=[&pan=%`);
    await page.reload();
    assert.equal(await page.innerText("#flame-status"), "all: 371 (100.0%)");
  }));

test("reports with nothing in them say why", async () => {
  const plain = fixture("cases/plain.pb");
  for (const [words, heading] of /** @type {[string[], string][]} */ ([
    [[fixture("cases/no-samples.pb")], "Nothing to show"],
    [[plain, "--diff-base", plain], "No difference"],
    [[METRONOME, "--diff-base", METRONOME], "No difference in wakeups a second"],
  ])) {
    await visit(browser, report("html", ...words), async (page) => {
      assert.equal(await page.innerText("h1"), heading);
      assert.doesNotMatch(await page.innerText("main"), /NaN|\binf\b/);
    });
  }
});

test("a stack 100,000 frames deep opens", () => {
  const deep = scratchFile("deep.folded", `${Array.from({ length: 100_000 }, (_, at) => `f${at % 50}`).join(";")} 3\n`);
  return visit(browser, report("html", deep), async (page) => {
    assert.equal(await page.innerText("#flame-status"), "all: 3 (100.0%)");
    assert.equal((await tableRows(page, "top-woken"))[0][0], "f49");
  });
});
