// Pages work without this. It asks before destructive actions, keeps `data-live` parts current, and says
// since when they are not.
const REFRESH_MS = 2000;
const PATIENCE_MS = 4000; // A frozen server accepts the request and never answers.

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.all) return;
  for (const box of target.form.querySelectorAll(`[name="${target.dataset.all}"]`)) box.checked = target.checked;
});

// What someone has ticked, typed, tabbed to, opened or selected must not vanish under them.
function reasonToHold(part) {
  const fields = [...part.querySelectorAll("input, textarea")];
  if (fields.some((field) => field.checked !== field.defaultChecked)) return "a row is ticked";
  if (fields.some((field) => field.matches(":read-write") && field.value !== field.defaultValue)) return "you have typed in it";
  if (part.querySelector("details[open]")) return "a section is unfolded";
  if (part.querySelector(":focus-visible")) return "the keyboard's focus is in it";
  if (!getSelection().isCollapsed && part.contains(getSelection().anchorNode)) return "text is selected";
  return null;
}

// Gives the page as it is now, or why it cannot be had.
async function fetchPage() {
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.status === 401) return { failure: "you are signed out" };
    if (!answer.ok) return { failure: `the server answers with error ${answer.status}` };
    return { page: new DOMParser().parseFromString(await answer.text(), "text/html") };
  } catch {
    return { failure: "the server does not answer" };
  }
}

const loadedAt = new Date();
const updatedAt = new Map(); // By the id of the part.

function showNotice(since, reason) {
  const notice = document.getElementById("offline");
  if (!notice) return; // The sign-in page has none.
  const moment = since?.toISOString().slice(0, 19).replace("T", " ");
  const text = reason ? `Not live since ${moment} UTC: ${reason}.` : "";
  if (notice.textContent !== text) notice.textContent = text; // A screen reader announces each change.
  notice.hidden = !reason;
}

async function refresh() {
  const { page, failure } = await fetchPage();
  let since, reason;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page?.getElementById(part.id);
    const obstacle = failure ?? reasonToHold(part) ?? (fresh ? null : "the page has changed, so reload it");
    // Figures that may be out of date lose their green, so that an old green is not taken for a new one.
    part.classList.toggle("stale", obstacle !== null);
    if (obstacle === null) {
      if (!fresh.isEqualNode(part)) part.replaceWith(fresh);
      updatedAt.set(part.id, new Date());
    } else if (!since || (updatedAt.get(part.id) ?? loadedAt) < since) {
      [since, reason] = [updatedAt.get(part.id) ?? loadedAt, obstacle];
    }
  }
  showNotice(since, reason);
}

const pause = () => new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
const visible = () => new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

async function keepCurrent() {
  while (true) {
    await pause();
    if (document.hidden) await visible();
    await refresh();
  }
}

if (document.querySelector("[data-live]")) keepCurrent();
