// The `firefox` export as the Firefox Profiler's own loader reads it, against `summary` and `top`.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { DESKTOP, METRONOME, fixture, report, root, scratchFile, scratchPath, top, wakegraph } from "./support.mjs";

const loader = join(root, "tests/browser/node_modules/.bin/profiler-cli");
const env = { ...process.env, PROFILER_CLI_SESSION_DIR: scratchPath("loader"), PROFILER_CLI_NO_SYMBOLICATE: "1" };

/** @typedef {{ name: string, selfSamples: number, totalSamples: number }} Row */
/** @typedef {{ pid: string, threads: { tid: string, name: string, threadHandle: string }[] }} Process */

/** @param {string[]} words */
function ask(...words) {
  return JSON.parse(
    execFileSync(loader, [...words, "--json", "--session", "s"], { env, encoding: "utf8", stdio: "pipe" }),
  );
}

/** @returns {Row[]} */
const functionsOf = (/** @type {string} */ thread) =>
  ask("thread", "functions", "--thread", thread, "--limit", "0").functions;

/**
 * Loads an export, and gives `check` its threads.
 * @param {string} path
 * @param {(threads: (Process["threads"][number] & { pid: string })[]) => void} check
 */
async function load(path, check) {
  // `load` gives up on its daemon after half a second, though the daemon goes on starting.
  spawnSync(loader, ["load", path, "--session", "s"], { env });
  try {
    const isReady = () => spawnSync(loader, ["profile", "info", "--session", "s"], { env }).status === 0;
    for (let attempt = 0; attempt < 30 && !isReady(); attempt++) await setTimeout(500);
    /** @type {Process[]} */
    const processes = ask("profile", "info", "--all").processes;
    check(processes.flatMap(({ pid, threads }) => threads.map((thread) => ({ ...thread, pid }))));
  } finally {
    spawnSync(loader, ["stop", "s"], { env });
  }
}

/** @param {Row[]} rows */
function byName(rows) {
  const weights = new Map();
  for (const { name, selfSamples, totalSamples } of rows) {
    const { flat, cum } = weights.get(name) ?? { flat: 0, cum: 0 };
    weights.set(name, { flat: flat + selfSamples, cum: cum + totalSamples });
  }
  return weights;
}

test("each thread has the summary's wakeups, and each function top's", () =>
  load(report("firefox", DESKTOP), (threads) => {
    const rows = threads.map((thread) => functionsOf(thread.threadHandle));
    const wakeups = threads.map(({ tid }, at) => [tid, rows[at].reduce((sum, row) => sum + row.selfSamples, 0)]);
    /** @type {{ tid: number, idle_wakeups: number }[]} */
    const expected = JSON.parse(wakegraph("summary", "--json", DESKTOP)).threads;
    assert.deepEqual(
      Object.fromEntries(wakeups),
      Object.fromEntries(expected.map((one) => [one.tid, one.idle_wakeups])),
    );

    // Threads and processes are tracks here, not frames.
    const functions = [...top(DESKTOP)].filter(([name]) => !/^(thread|process) /.test(name));
    const loaded = byName(rows.flat().filter((row) => row.name !== "(no stack)"));
    assert.deepEqual(loaded, new Map(functions));
  }));

test("a marker names the waker of each wakeup", () =>
  load(report("firefox", METRONOME), (threads) => {
    const relay = threads.find((thread) => thread.name === "relay") ?? assert.fail("no relay track");
    const found = ask("thread", "markers", "--thread", relay.threadHandle, "--search", "ui producer");
    assert.equal(found.filteredMarkerCount, top("--side", "waker", METRONOME).get("post_task")?.cum);
  }));

test("a profile with inlining has top's weights", () => {
  const words = ["--sample-index", "samples", fixture("profiles/go-cpu.pb.gz")];
  return load(report("firefox", ...words), () => assert.deepEqual(byName(functionsOf("t-0")), top(...words)));
});

test("weights beyond 32 bits stay exact", () => {
  const stacks = scratchFile("heavy.folded", "main;big 9000000000\nmain;small 7\n");
  return load(report("firefox", stacks), () => assert.deepEqual(byName(functionsOf("t-0")), top(stacks)));
});
