// Reads out the timeline under the pointer, and picks out the thread whose name is pointed at.
/* global all, data, hideTooltip, one, showTooltip */
/* exported setUpTimeline */

function setUpTimeline() {
  if (!data.timeline) return;
  const { binSeconds, rates } = data.timeline;
  const [chart, names, areas] = [one(".timeline"), all("#timeline .legend li"), all(".timeline .area")];
  const seconds = Number(chart.dataset.seconds);

  chart.onpointermove = (event) => {
    const { left, width } = chart.getBoundingClientRect();
    const bin = Math.floor((((event.clientX - left) / width) * seconds) / binSeconds);
    const total = rates.reduce((sum, series) => sum + (series[bin] ?? 0), 0);
    const round = (/** @type {number} */ value) => value.toLocaleString("en-US", { maximumSignificantDigits: 4 });
    const lines = rates.flatMap((series, at) =>
      series[bin] > 0 ? [[...names[at].cloneNode(true).childNodes, `: ${round(series[bin])}/s`]] : [],
    );
    showTooltip(event, [[`At ${round(bin * binSeconds)} s: ${round(total)} wakeups a second`], ...lines]);
  };
  chart.onpointerleave = hideTooltip;

  names.forEach((name, chosen) => {
    name.onpointerenter = () => areas.forEach((area, at) => area.classList.toggle("faded", at !== chosen));
    name.onpointerleave = () => areas.forEach((area) => area.classList.remove("faded"));
  });
}
