// What every page does. HTML comes only from the server's templates; any other text goes in as text.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const many = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function address(parts, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `/${parts.map(encodeURIComponent).join("/")}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** An error has a `status` if the server answered. */
export async function request(path, options) {
  // Against the origin, since fetch refuses a page's address that has a password in it.
  const response = await fetch(new URL(path, location.origin), options).catch(() => {
    throw new Error("The server does not answer. Is kgtool serve still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export const part = async (path, signal) => (await request(path, { signal })).text();
export const reviewer = () => $("#who").value.trim();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const signed = JSON.stringify({ who: reviewer(), ...body });
  return (await request(path, { method: "POST", headers, body: signed })).json();
}

/** A form's fields and files. A browser that is refused in the middle of sending would not show why. */
export function filled(form) {
  const sent = new FormData(form);
  const limit = Number($("[data-limit]", form)?.dataset.limit ?? Infinity);
  if ([...sent.values()].reduce((sum, each) => sum + (each.size ?? 0), 0) > limit) {
    throw new Error(`The files are over the limit of ${(limit / 2 ** 20).toLocaleString("en")} MiB.`);
  }
  return sent;
}

export function element(name, className = "", text = "") {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

export const showFailure = (place, error) => place.replaceChildren(element("p", "alert", error.message));

/** Wraps `fetching(signal, ...)`. A call stops the one before it, which then gives null whatever became of it. */
export function latestOnly(fetching) {
  let latest;
  const call = async (...given) => {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    try {
      const answer = await fetching(signal, ...given);
      return signal.aborted ? null : answer;
    } catch (error) {
      if (signal.aborted) return null;
      throw error;
    }
  };
  return Object.assign(call, { stop: () => latest?.abort() });
}

let noticeTimer;
export function notify(text, kind = "") {
  const notice = Object.assign($("#notice"), { textContent: text, className: kind, hidden: !text });
  clearTimeout(noticeTimer);
  if (kind !== "busy") noticeTimer = setTimeout(() => (notice.hidden = true), 3000 + 40 * text.length);
}
export const complain = (error) => notify(error.message, "failure");

/** Warnings, which stay until they are closed. */
export function showNotes(notes) {
  $("#notes ul").replaceChildren(...notes.map((note) => element("li", "", note)));
  $("#notes").hidden = !notes.length;
  $("#notes").scrollIntoView({ block: "nearest" });
}
export const noteOnNextPage = (notes) => sessionStorage.setItem("notes", JSON.stringify(notes));

/** Saves what the server answers as a file, and shows the warnings that came with it. */
export async function download(path, options) {
  notify("Preparing the file", "busy");
  try {
    const response = await request(path, options);
    const { name, warnings } = JSON.parse(response.headers.get("Kgtool-Download"));
    const link = Object.assign(element("a"), { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    showNotes(warnings);
  } finally {
    notify("");
  }
}

// A name that was typed belongs to the login under which it was typed.
const typedName = `reviewer:${$("#who").defaultValue}`;
if (!$("#who").readOnly) $("#who").value = localStorage.getItem(typedName) || $("#who").defaultValue;
$("#who").addEventListener("change", () => localStorage.setItem(typedName, reviewer()));

showNotes(JSON.parse(sessionStorage.getItem("notes") ?? "[]"));
sessionStorage.removeItem("notes");
$("#notes button").addEventListener("click", () => showNotes([]));

export function fill(place) {
  place.fetching ??= latestOnly((signal) => part(place.dataset.part, signal));
  return place.fetching().then((html) => html !== null && (place.innerHTML = html), (error) => showFailure(place, error));
}
$$("[data-part]").forEach(fill);

export async function showLanguages() {
  const place = $("#languages-of");
  // The page itself says why, if the vocabulary cannot be read.
  if (place) place.innerHTML = await part(place.dataset.address).catch(() => "");
  const names = new Intl.DisplayNames("en", { type: "language" });
  // Browsers refuse some tags that RDF allows.
  for (const option of $$("#language option")) if (/^[a-z]{2,3}(-[a-z]{2}|-[a-z]{4})?$/.test(option.value)) option.text = names.of(option.value);
}
showLanguages();
$("#languages-of")?.addEventListener("change", ({ target }) => {
  document.cookie = `kgtool-language=${target.value}; path=/; max-age=31536000; samesite=lax`;
  if (target.matches(":hover")) target.blur();
  $$("[data-part]").forEach(fill);
  document.dispatchEvent(new Event("language"));
});

for (const form of $$("[data-submit-on-change]")) form.addEventListener("change", () => form.submit());

const CLICKS = {
  "[data-download]": (link) => download(link.href),
  "[data-more]": async (button) => {
    button.disabled = true;
    button.closest("li").outerHTML = await part(button.dataset.more).finally(() => (button.disabled = false));
  },
  "[data-opens]": (button) => document.getElementById(button.dataset.opens).showModal(),
  "[data-closes]": (button) => button.closest("dialog").close(),
  "[data-deletes]": async ({ dataset }) => {
    if (!confirm(`Delete ${dataset.name} from the store? This cannot be undone.`)) return;
    await request(dataset.deletes, { method: "DELETE" });
    location.assign("/");
  },
};
document.addEventListener("click", async (event) => {
  if (!event.target.closest(".menu summary")) $(".menu[open]")?.removeAttribute("open");
  for (const [selector, act] of Object.entries(CLICKS)) {
    const clicked = event.target.closest(selector);
    if (clicked) event.preventDefault(), Promise.resolve(act(clicked)).catch(complain);
  }
});
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.downloads) return;
  event.preventDefault();
  try {
    await download(form.dataset.downloads, { method: "POST", body: filled(form) });
    form.closest("dialog").close();
  } catch (error) {
    showFailure($(".failure", form), error);
  }
});
// A page that the browser kept in memory shows the store as it was.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
