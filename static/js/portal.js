// Conveniences only: every page works without this script. Listeners sit on the document, so they outlive htmx swaps.
(() => {
  "use strict";

  /** @param {Event} event @param {string} selector @returns {HTMLElement | null} */
  const within = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

  /** @param {Element | null} kept */
  const closeMenus = (kept) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (menu !== kept) menu.removeAttribute("open");
    }
  };

  // Single-key shortcuts get in the way of speech input, so the account menu can turn them off.
  const shortcuts = document.querySelector("[data-shortcuts]");
  const shortcutsOn = () => localStorage.getItem("shortcuts") !== "false";
  if (shortcuts instanceof HTMLInputElement) {
    shortcuts.checked = shortcutsOn();
    shortcuts.addEventListener("change", () => localStorage.setItem("shortcuts", String(shortcuts.checked)));
  }

  // <button data-copy> copies the <code> beside it. Plain HTTP has no clipboard, so the text is selected either way.
  document.addEventListener("click", async (event) => {
    closeMenus(within(event, "details.menu"));
    const button = within(event, "[data-copy]");
    const code = button?.parentElement?.querySelector("code");
    if (!button || !code) return;
    getSelection()?.selectAllChildren(code);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(code.textContent ?? "");
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });

  // <form data-confirm="Question?"> asks first.
  document.addEventListener("submit", (event) => {
    const question = within(event, "form")?.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  document.addEventListener("change", (event) => {
    const control = event.target;
    if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
    // data-submit, on a control or a group of them, applies a change at once.
    if (control.closest("[data-submit]")) control.form?.requestSubmit();
    // <input type="checkbox" data-check-all="name"> sets every box of that name in its form.
    if (control instanceof HTMLInputElement && control.dataset.checkAll) {
      for (const box of control.form?.elements ?? []) {
        if (box instanceof HTMLInputElement && box.name === control.dataset.checkAll) box.checked = control.checked;
      }
    }
  });

  // data-key="j" makes that key press a link or button, or focus a field. Escape leaves a field or a menu.
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const field = within(event, "textarea, select, input:not([type=checkbox], [type=radio])");
    if (event.key === "Escape") {
      within(event, "details.menu")?.querySelector("summary")?.focus();
      closeMenus(null);
      field?.blur();
    }
    /** @param {string} key */
    const pressedBy = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    const target = field || !shortcutsOn() ? null : (pressedBy(event.key) ?? pressedBy(event.key.toLowerCase()));
    if (!(target instanceof HTMLElement)) return;
    event.preventDefault();
    // A key held down must not pass one cell after another.
    if (event.repeat && target.matches("button")) return;
    if (target.matches("a, button, summary")) target.click();
    else target.focus();
  });
})();
