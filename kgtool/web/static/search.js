// Searching a vocabulary as one types, on its page and wherever a concept must be chosen.
import { $, $$, address, complain, latestOnly, part } from "./page.js";

/** Keeps `list` filled with what `input` finds. Gives a function that waits until the list fits the text. */
export function searchAsTyped(input, list, fetchPart) {
  const fetchMatches = latestOnly((signal, text) => (text ? fetchPart("search", { text }, signal) : ""));
  let latest;
  async function search() {
    const html = await fetchMatches(input.value.trim());
    if (html === null) return;
    list.innerHTML = html;
    list.hidden = !html;
    list.dispatchEvent(new Event("found"));
  }
  input.addEventListener("input", () => (latest = search().catch((error) => (list.replaceChildren(), complain(error)))));
  return async () => {
    for (let awaited; awaited !== latest; ) await (awaited = latest);
  };
}

export async function showMore(button, fetchPart) {
  const { partName, ...query } = button.dataset;
  button.disabled = true;
  const html = await fetchPart(partName, query).finally(() => (button.disabled = false));
  const list = button.closest("ul");
  if (!list) return;
  button.parentElement.outerHTML = html;
  // A concept may have been shown ahead of its turn.
  const seen = new Set();
  for (const item of $$(":scope > [data-iri]", list)) seen.has(item.dataset.iri) ? item.remove() : seen.add(item.dataset.iri);
}

/** A field for one concept. Its value is the IRI of the chosen one, or else what was typed. */
export function picker(place) {
  const [input, list] = [$("input", place), $("ul", place)];
  const { vocabulary } = list.dataset;
  const fetchPart = (kind, query, signal) => part(address(["parts", "vocabularies", vocabulary, kind], query), signal);
  const settled = vocabulary ? searchAsTyped(input, list, fetchPart) : async () => {};
  let picked = null;
  function pick(twig) {
    [picked, input.value, list.hidden] = [twig.dataset.concept, twig.textContent, true];
    input.focus();
  }
  input.addEventListener("input", () => (picked = null));
  list.addEventListener("click", ({ target }) => {
    const twig = target.closest(".twig") ?? target.closest(".branch")?.querySelector(".twig");
    if (target.matches(".more")) showMore(target, fetchPart).catch(complain);
    else if (twig) pick(twig);
  });
  place.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // The first Enter only chooses, so that nothing is saved with a concept that nobody has seen.
    const chooses = event.key === "Enter" && event.target === input && vocabulary && input.value.trim() && !picked;
    if (!step && !chooses) return;
    event.preventDefault();
    await settled();
    const twigs = list.hidden ? [] : $$(".twig", list);
    if (step) (twigs[twigs.indexOf(event.target) + step] ?? input).focus();
    else if (twigs.length) pick(twigs[0]);
    else input.form.requestSubmit();
  });
  return {
    input,
    value: () => picked ?? input.value.trim(),
    clear() {
      input.value = "";
      input.dispatchEvent(new Event("input"));
    },
  };
}
