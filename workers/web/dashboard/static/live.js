// Pages work without this. It asks before destructive actions, and keeps `data-live` parts current.
const REFRESH_MS = 2000;

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.all) return;
  for (const box of target.form.querySelectorAll(`[name="${target.dataset.all}"]`)) box.checked = target.checked;
});

// What someone has ticked, tabbed to, opened or selected must not vanish under them.
const inUse = (part) =>
  part.querySelector("input:checked, :focus-visible, details[open]") ||
  (!getSelection().isCollapsed && part.contains(getSelection().anchorNode));

async function refresh() {
  if (!document.hidden) {
    const answer = await fetch(location.href).catch(() => null);
    const text = answer?.ok ? await answer.text().catch(() => null) : null;
    document.getElementById("offline").hidden = text !== null;
    const page = new DOMParser().parseFromString(text ?? "", "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (fresh && !fresh.isEqualNode(part) && !inUse(part)) part.replaceWith(fresh);
    }
  }
  setTimeout(refresh, REFRESH_MS);
}

if (document.querySelector("[data-live]")) setTimeout(refresh, REFRESH_MS);
