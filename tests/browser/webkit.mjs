// The seeded questions in WebKitGTK, which only WebDriver can drive. It needs a display: `xvfb-run`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { SUBJECTS, questions, readShown } from "./questions.mjs";
import { DESKTOP, fixture, numberIn, report, top } from "./support.mjs";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

const port = await freePort();
const driver = spawn("WebKitWebDriver", [`--port=${port}`], { stdio: "ignore" });
const isListening = () => fetch(`http://127.0.0.1:${port}/status`).then(Boolean, () => false);
for (let attempt = 0; attempt < 100 && !(await isListening()); attempt++) await setTimeout(100);

/**
 * @param {string} path
 * @param {object} body
 */
async function command(path, body, method = "POST") {
  const response = await fetch(`http://127.0.0.1:${port}/${path}`, { method, body: JSON.stringify(body) });
  const { value } = await response.json();
  assert.ok(response.ok, JSON.stringify(value));
  return value;
}

const session = `session/${(await command("session", { capabilities: {} })).sessionId}`;
after(() => command(session, {}, "DELETE").finally(() => driver.kill()));

/** @param {() => unknown} read */
const evaluate = (read) => command(`${session}/execute/sync`, { script: `return (${read})()`, args: [] });

/** @param {string} path */
async function open(path, fragment = "") {
  await command(`${session}/url`, { url: "about:blank" });
  await command(`${session}/url`, { url: `${pathToFileURL(path)}#${fragment}` });
  // The driver may return before the page's module has run.
  const isReady = () => document.body === null || document.body.classList.contains("scripted");
  for (let attempt = 0; attempt < 100 && !(await evaluate(isReady)); attempt++) await setTimeout(100);
}

/** @param {string} selector */
async function click(selector) {
  const element = await command(`${session}/element`, { using: "css selector", value: selector });
  await command(`${session}/element/${Object.values(element)[0]}/click`, {});
}

for (const subject of SUBJECTS) {
  test(`random filters, sample types and searches in ${subject.name} give top's figures`, async () => {
    const words = subject.words();
    const path = report("html", ...words);
    for (const { fragment, check } of questions(subject, words, 4)) {
      await open(path, fragment);
      check(await evaluate(readShown));
    }
  });
}

test("a finding of a trace leads to its stacks", async () => {
  await open(report("html", DESKTOP));
  await click("a.stacks");
  const status = await evaluate(() => document.querySelector("#flame-status")?.textContent);
  assert.equal(numberIn(status), top(DESKTOP, "--thread", "293").get("thread chromium")?.cum);
});

test("a flame graph file zooms", async () => {
  await open(report("flamegraph", fixture("profiles/go-cpu.pb.gz")));
  const shown = () => evaluate(() => document.querySelectorAll(".box:not([visibility=hidden])").length);
  const all = await shown();
  // The driver cannot find the middle of an element in a nested `svg`.
  const [x, y] = await evaluate(() => {
    const frame = document.querySelector(".box[data-brief$=gcBgMarkWorker] rect")?.getBoundingClientRect();
    return [(frame?.x ?? 0) + 5, (frame?.y ?? 0) + 5].map(Math.round);
  });
  const actions = [
    { type: "pointerMove", x, y },
    { type: "pointerDown", button: 0 },
    { type: "pointerUp", button: 0 },
  ];
  await command(`${session}/actions`, { actions: [{ type: "pointer", id: "mouse", actions }] });
  // The driver returns before the page has had the click.
  for (let attempt = 0; attempt < 50 && (await shown()) === all; attempt++) await setTimeout(100);
assert.ok((await shown()) < all / 2);
});
