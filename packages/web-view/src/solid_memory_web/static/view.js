// Keyboard shortcuts and row selection. Every page also works without this script.

const one = (selector) => document.querySelector(selector);
const boxes = [...document.querySelectorAll("[name=chosen]")];
const wholePage = one("#whole-page");
const all = one("[name=all]");

const narrow = matchMedia("(max-width: 52rem)");
narrow.onchange = () => one(".filters")?.toggleAttribute("open", !narrow.matches);
narrow.onchange();

wholePage?.removeAttribute("hidden");
one("#rows")?.addEventListener("change", ({ target }) => {
  if (target === wholePage || target === all) {
    for (const box of boxes) box.checked = target.checked;
  }
  const count = boxes.filter((box) => box.checked).length;
  wholePage.checked = count === boxes.length;
  wholePage.indeterminate = count > 0 && !wholePage.checked;
  if (all && !wholePage.checked) all.checked = false;
  const total = all?.checked ? Number(all.dataset.total) : count;
  one("#selected").textContent = `${total.toLocaleString("en")} selected`;
});

// Enter on a checkbox would press the form's first button, which is Forget.
one("#rows")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.type === "checkbox") event.preventDefault();
});

// A second click would add a memory twice, or show a conflict with the first.
let sent = -Infinity;
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - sent < 1500) event.preventDefault();
  else sent = event.timeStamp;
  document.body.classList.add("waiting");
});
addEventListener("pageshow", () => document.body.classList.remove("waiting"));

// Ask before leaving a page whose form has unsaved text, unless that form is being submitted.
let draft = null;
one("textarea")?.form?.addEventListener("input", ({ currentTarget }) => (draft = currentTarget));
addEventListener("submit", ({ target }) => target === draft && (draft = null));
addEventListener("beforeunload", (event) => {
  if (!draft) return;
  event.preventDefault();
  document.body.classList.remove("waiting");
});

function move(step) {
  const rows = [...document.querySelectorAll(".rows > li")];
  const at = rows.indexOf(document.activeElement.closest(".rows > li"));
  rows[at < 0 ? 0 : at + step]?.querySelector("a").focus();
}

const shortcuts = new Map([
  ["/", () => one("#q")?.select()],
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["x", () => document.activeElement.closest(".rows > li")?.querySelector("input")?.click()],
  ["[", () => one("[rel=prev]")?.click()],
  ["]", () => one("[rel=next]")?.click()],
  // Do nothing on a page with a text area, because leaving would lose its text.
  ["n", () => one("textarea") || one("#new").click()],
]);

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const command = event.ctrlKey || event.metaKey;
  if (target.matches("textarea, input:not([type=checkbox])")) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && command) target.form?.requestSubmit();
  } else if (shortcuts.has(key) && !command) {
    event.preventDefault();
    shortcuts.get(key)();
  }
});
