// Reads out the timeline, and lists who woke in the span that the reader drags across.
/* global all, data, hideTooltip, make, numberCell, one, setUpTable, showStacks, showTooltip, view */
/* exported setUpTimeline */

const roundRate = (/** @type {number} */ value) => value.toLocaleString("en-US", { maximumSignificantDigits: 4 });

/** @typedef {NonNullable<Data["timeline"]>} Timeline */

/**
 * The bins at which the reader's drag started and ended.
 * @param {Timeline} timeline
 */
function chosenSpan({ rates }) {
  const ends = view.get("span").split("-").map(parseFloat);
  return ends.length === 2 && ends.every((bin) => bin in rates[0]) ? ends : null;
}

/**
 * @param {Timeline} timeline
 * @param {number} seconds The length of the whole chart.
 * @param {(rows: TableRow[]) => void} show
 */
function drawSpan(timeline, seconds, show) {
  const span = chosenSpan(timeline)?.sort((a, b) => a - b);
  one("#span").hidden = !span;
  one("#chosen-span").setAttribute("width", "0");
  if (!span) return;
  const from = span[0] * timeline.binSeconds;
  const to = span[1] === timeline.rates[0].length - 1 ? seconds : (span[1] + 1) * timeline.binSeconds;
  one("#chosen-span").setAttribute("x", `${(from / seconds) * 100}%`);
  one("#chosen-span").setAttribute("width", `${((to - from) / seconds) * 100}%`);

  const counts = timeline.threads.map(([, , bins]) => bins.slice(span[0], span[1] + 1).reduce((a, b) => a + b));
  const total = counts.reduce((a, b) => a + b, 0);
  const [start, end] = [from, to].map((time) => roundRate(timeline.startSeconds + time));
  one("#span h3").textContent = `From ${start} s to ${end} s: ${total.toLocaleString("en-US")} wakeups`;
  const rows = timeline.threads.map(([name, tid], at) => {
    const count = counts[at];
    const onclick = () => {
      showStacks({ tid: String(tid) });
      view.moveTo(one("#flame"));
    };
    const link = make("button", { className: "plain name", title: "Its stacks in the whole trace", onclick }, name);
    const hasStacks = tid !== null && document.querySelector("#filters [name=tid]");
    const cells = () => [
      make("td", {}, hasStacks ? link : name, " ", make("small", {}, String(tid ?? ""))),
      numberCell(count.toLocaleString("en-US")),
      numberCell(roundRate(count / (to - from))),
      numberCell(`${((count / total) * 100).toFixed(1)}%`, count / total),
    ];
    return { keys: [name, count, count, count], element: () => make("tr", {}, ...cells()) };
  });
  show(rows.filter((_, at) => counts[at] > 0));
}

function setUpTimeline() {
  const { timeline } = data;
  if (!timeline) return;
  const { binSeconds, rates } = timeline;
  const [chart, names, areas] = [one(".timeline"), all("#timeline .legend li"), all(".timeline .area")];
  const seconds = Number(chart.dataset.seconds);
  const clamped = (/** @type {number} */ bin) => Math.max(0, Math.min(rates[0].length - 1, bin));
  const binAt = (/** @type {PointerEvent} */ { clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    return clamped(Math.floor((((clientX - left) / width) * seconds) / binSeconds));
  };
  const choose = (/** @type {number[]} */ ends) => view.set({ span: ends.join("-") }, chart, "replace");

  chart.tabIndex = 0;
  chart.onpointerdown = (event) => {
    // A finger that goes on to scroll the page has chosen nothing.
    const before = view.get("span");
    chart.onpointercancel = () => view.set({ span: before }, chart, "replace");
    chart.setPointerCapture(event.pointerId);
    choose([binAt(event), binAt(event)]);
  };
  chart.onpointermove = (event) => {
    const [bin, span] = [binAt(event), chosenSpan(timeline)];
    if (span && span[1] !== bin && chart.hasPointerCapture(event.pointerId)) choose([span[0], bin]);
    const total = rates.reduce((sum, series) => sum + series[bin], 0);
    const lines = rates.flatMap((series, at) =>
      series[bin] > 0 ? [[...names[at].cloneNode(true).childNodes, `: ${roundRate(series[bin])}/s`]] : [],
    );
    const time = timeline.startSeconds + bin * binSeconds;
    showTooltip(event, [[`At ${roundRate(time)} s: ${roundRate(total)} wakeups a second`], ...lines]);
  };
  chart.onpointerleave = hideTooltip;
  chart.onkeydown = (event) => {
    const [step, span] = [{ ArrowLeft: -1, ArrowRight: 1 }[event.key], chosenSpan(timeline)];
    const end = span && step ? clamped(span[1] + step) : 0;
    if (step) choose([span && event.shiftKey ? span[0] : end, end]);
    else if (event.key === "Escape") choose([]);
  };
  one("#span button").onclick = () => {
    choose([]);
    chart.focus();
  };
  const show = setUpTable(one("#span-table"));
  view.watch(["span"], () => drawSpan(timeline, seconds, show));

  names.forEach((name, chosen) => {
    name.onpointerenter = () => areas.forEach((area, at) => area.classList.toggle("faded", at !== chosen));
    name.onpointerleave = () => areas.forEach((area) => area.classList.remove("faded"));
  });
}
