// A form that refreshes in place comes back as it was sent. This carries over whatever was typed or ticked meanwhile.
(() => {
  "use strict";

  /** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
  /** @typedef {{ ctx: { sourceElement: Element }, tasks: { fragment: DocumentFragment }[] }} Exchange */

  /** @param {Event} event @returns {Exchange} */
  const exchangeOf = (event) => /** @type {CustomEvent} */ (event).detail;

  /** @param {unknown} node @returns {node is Control} */
  const isControl = (node) => node instanceof Element && node.matches("input:not([type=file]), select, textarea");

  /** @param {Control} control @returns {control is HTMLInputElement & { type: "checkbox" | "radio" }} */
  const isBox = (control) => control.type === "checkbox" || control.type === "radio";

  /** Each request in flight has the controls that were changed since it left. @type {Map<unknown, Set<Control>>} */
  const changedSince = new Map();
  /** @type {Control[]} */
  const carried = [];

  document.addEventListener("htmx:before:request", (event) => {
    const { ctx } = exchangeOf(event);
    // The review panel moves on to another answer, and looks after its own note.
    if (!ctx.sourceElement.closest("#review")) changedSince.set(ctx, new Set());
  });

  document.addEventListener("input", ({ target }) => {
    if (isControl(target)) for (const changed of changedSince.values()) changed.add(target);
  });

  document.addEventListener("htmx:before:swap", (event) => {
    const { ctx, tasks } = exchangeOf(event);
    for (const old of changedSince.get(ctx) ?? []) {
      const selector = `[name="${CSS.escape(old.name)}"]${isBox(old) ? `[value="${CSS.escape(old.value)}"]` : ""}`;
      const fresh = tasks.map(({ fragment }) => fragment.querySelector(selector)).find(isControl);
      if (!fresh) continue;
      if (isBox(old) && isBox(fresh)) fresh.checked = old.checked;
      else fresh.value = old.value;
      carried.push(fresh);
    }
  });

  document.addEventListener("htmx:finally:request", (event) => {
    changedSince.delete(exchangeOf(event).ctx);
    // Whatever reads these controls back, such as the bar's sentence, has yet to hear of the change.
    for (const control of carried.splice(0)) control.dispatchEvent(new Event("input", { bubbles: true }));
  });
})();
