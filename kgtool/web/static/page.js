// What every page does. HTML comes only from the server's templates; any other text goes in as text.

export const $ = (selector, within = document) => within.querySelector(selector);

export function address(parts, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `/${parts.map(encodeURIComponent).join("/")}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function request(path, options) {
  // Against the origin, since fetch refuses a page's address that has a password in it.
  const response = await fetch(new URL(path, location.origin), options).catch(() => {
    throw new Error("The server does not answer. Is kgtool serve still running?");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

export const part = async (path) => (await request(path)).text();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const signed = JSON.stringify({ who: $("#who").value, ...body });
  return (await request(path, { method: "POST", headers, body: signed })).json();
}

export function element(name, className, text) {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

export const showFailure = (place, error) => place.replaceChildren(element("p", "alert", error.message));

/** Wraps a function that fetches, so that an answer which a later call has overtaken comes as null. */
export function latestOnly(fetching) {
  let calls = 0;
  return async (...given) => {
    const call = ++calls;
    const answer = await fetching(...given);
    return call === calls ? answer : null;
  };
}

let noticeTimer;
export function notify(text, kind = "") {
  const notice = Object.assign($("#notice"), { textContent: text, className: kind, hidden: !text });
  clearTimeout(noticeTimer);
  if (kind !== "busy") noticeTimer = setTimeout(() => (notice.hidden = true), 3000 + 40 * text.length);
}

$("#who").value = localStorage.getItem("reviewer") || $("#who").value;
$("#who").addEventListener("change", ({ target }) => localStorage.setItem("reviewer", target.value.trim()));

for (const place of document.querySelectorAll("[data-part]")) {
  part(place.dataset.part).then((html) => (place.innerHTML = html), (error) => showFailure(place, error));
}
for (const form of document.querySelectorAll("[data-submit-on-change]")) {
  form.addEventListener("change", () => form.submit());
}
document.addEventListener("click", ({ target }) => {
  if (!target.closest(".menu summary")) $(".menu[open]")?.removeAttribute("open");
});
