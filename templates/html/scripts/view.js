// What the reader has chosen to see. It lives in the URL's fragment, so a link or a reload keeps it.
/* global all */
/* exported view */

const view = new (class {
  #values = new URLSearchParams(location.hash.slice(1));
  /** @type {{ keys: string[], draw: () => void, drawn?: string }[]} */
  #watchers = [];

  constructor() {
    // A link from elsewhere to a served page may have its options in the query.
    if (location.search && location.protocol !== "file:" && document.querySelector("[data-path]")) {
      location.replace(`${location.pathname}#${location.search.slice(1)}&${location.hash.slice(1)}`);
    }
    addEventListener("hashchange", () => {
      const section = this.get("at");
      this.#values = new URLSearchParams(location.hash.slice(1));
      this.#redraw();
      if (this.get("at") !== section) this.scrollToSection();
    });
  }

  /**
   * The empty string stands for a key's default.
   * @param {string} key
   */
  get(key) {
    return this.#values.get(key) ?? "";
  }

  /**
   * @param {Record<string, string>} changes
   * @param {Element} [source] The control that was used; a link to this view opens at its section.
   * @param {"push" | "replace"} history Whether Back undoes this change alone.
   */
  set(changes, source, history = "push") {
    const at = source?.closest("section")?.id ?? this.get("at");
    for (const [key, value] of Object.entries({ at, ...changes })) this.#values.set(key, value);
    this.#values = new URLSearchParams([...this.#values].filter(([, value]) => value !== ""));
    // An empty fragment would scroll to the top.
    const fragment = `#${this.#values.toString() || "at="}`;
    if (history === "push") location.hash = fragment;
    else location.replace(fragment);
    this.#redraw();
  }

  /**
   * Calls `draw` now, and whenever one of the keys has changed.
   * @param {string[]} keys
   * @param {() => void} draw
   */
  watch(keys, draw) {
    this.#watchers.push({ keys, draw });
    this.#redraw();
  }

  /**
   * Brings an element into view, and the keyboard's focus with it.
   * @param {HTMLElement} target
   */
  moveTo(target) {
    this.unfold(target);
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  }

  /** @param {Element} section */
  unfold(section) {
    section.querySelector(":scope > .fold")?.setAttribute("open", "");
  }

  scrollToSection(fallback = "") {
    const section = all("section").find(({ id }) => id === (this.get("at") || fallback));
    if (section) this.unfold(section);
    section?.scrollIntoView();
  }

  #redraw() {
    for (const watcher of this.#watchers) {
      const values = JSON.stringify(watcher.keys.map((key) => this.get(key)));
      if (values === watcher.drawn) continue;
      watcher.drawn = values;
      watcher.draw();
    }
  }
})();
