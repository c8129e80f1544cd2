// Ties the page's switches, search boxes, links and buttons to the view.
/* global all, one, showStacks, view */
/* exported measureBars, setUpControls */

/**
 * A switch's buttons set one key, and show the panels that have that key and value.
 * @param {HTMLElement} group
 */
function setUpSwitch(group) {
  const key = group.dataset.switch ?? "";
  const resets = Object.fromEntries((group.dataset.resets?.split(" ") ?? []).map((other) => [other, ""]));
  const buttons = /** @type {HTMLButtonElement[]} */ (all("button", group));
  for (const button of buttons) button.onclick = () => view.set({ ...resets, [key]: button.value }, button);
  view.watch([key], () => {
    const chosen = buttons.find((button) => button.value === view.get(key)) ?? buttons[0];
    for (const button of buttons) button.ariaPressed = String(button === chosen);
    for (const panel of all(`[data-panel="${key}"]`)) panel.hidden = panel.dataset.value !== chosen.value;
  });
}

/** @param {HTMLElement} element */
function setUpSearch(element) {
  const input = /** @type {HTMLInputElement} */ (element);
  input.oninput = () => view.set({ [input.name]: input.value }, input, "replace");
  view.watch([input.name], () => {
    if (input.value !== view.get(input.name)) input.value = view.get(input.name);
  });
}

/**
 * Following a plain link would drop the rest of the view from the fragment.
 * @param {MouseEvent} event
 */
function followLink(event) {
  const link = /** @type {Element} */ (event.target).closest("a[href^='#']");
  const target = document.getElementById(link?.getAttribute("href")?.slice(1) ?? "");
  if (!(link instanceof HTMLElement) || !target) return;
  event.preventDefault();
  if (link.classList.contains("stacks")) showStacks(link.dataset);
  else view.set({}, target);
  if (target instanceof HTMLDetailsElement) target.open = true;
  view.moveTo(target);
}

/** @param {KeyboardEvent} event */
function focusNearestSearch(event) {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  const distance = (/** @type {HTMLElement} */ input) => {
    const { top, bottom } = (input.closest("section") ?? input).getBoundingClientRect();
    const holdsFocus = input.closest("section")?.contains(document.activeElement) && bottom > 0 && top < innerHeight;
    return holdsFocus ? -1 : Math.max(0, top - innerHeight / 2, innerHeight / 2 - bottom);
  };
  event.preventDefault();
  all("input[type=search]")
    .filter((input) => !input.closest("details:not([open])"))
    .sort((a, b) => distance(a) - distance(b))[0]
    ?.focus();
}

async function copySummary() {
  const [button, summary] = [one("#copy"), one(".markdown:not([hidden])")];
  try {
    await navigator.clipboard.writeText(summary.textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy summary"), 2000);
  } catch {
    // Pages served over plain HTTP have no clipboard, so the reader copies the selection.
    summary.closest("details")?.setAttribute("open", "");
    summary.scrollIntoView();
    getSelection()?.selectAllChildren(summary);
  }
}

function setUpTheme() {
  const isDark = () => (view.get("theme") || (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  one("#theme").onclick = () => view.set({ theme: isDark() ? "light" : "dark" }, undefined, "replace");
  view.watch(["theme"], () => (document.documentElement.dataset.theme = view.get("theme")));
}

/** Tells the styles how much of the window the bars that stay in view take. */
function measureBars() {
  const bars = all("body > header, #filters");
  const measure = () => {
    const [header, filters = 0] = bars.map((bar) => (getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0));
    document.documentElement.style.setProperty("--header", `${header}px`);
    document.documentElement.style.setProperty("--bars", `${header + filters}px`);
  };
  const observer = new ResizeObserver(measure);
  for (const bar of bars) observer.observe(bar);
  measure();
}

function setUpControls() {
  document.body.classList.add("scripted");
  for (const element of all("[data-needs-script]")) element.hidden = false;
  all("[data-switch]").forEach(setUpSwitch);
  all("input[type=search]").forEach(setUpSearch);
  addEventListener("click", followLink);
  addEventListener("keydown", focusNearestSearch);
  one("#copy").onclick = copySummary;
  setUpTheme();
}
