// The tree, and the pane of the chosen concept. Each concept has an address, so Back returns to the one before.
import { $, $$, address, element, latestOnly, part, showFailure } from "./page.js";

export const { name, run } = $("#vocabulary").dataset;
export const fetchPart = (kind, query, signal) => part(address(["parts", "vocabularies", name, kind], { run, ...query }), signal);
export const chosenIri = () => new URLSearchParams(location.search).get("concept");
const fetchConcept = latestOnly((signal, iri) => (iri ? fetchPart("concept", { iri }, signal) : ""));
const within = (level, iri) => [...level.children].find((each) => each.dataset.iri === iri);

export async function unfold(item, open = true) {
  const fold = $(":scope > .branch > button.fold", item);
  if (!fold) return;
  fold.setAttribute("aria-expanded", open);
  item.children[1] ?? item.append(element("ul"));
  const level = Object.assign(item.children[1], { hidden: !open });
  if (!open) return;
  level.filling ??= fetchPart("level", { parent: item.dataset.iri }).then((html) => (level.innerHTML = html));
  await level.filling.catch((error) => {
    level.filling = null;
    throw error;
  });
}

function highlight(branch) {
  for (const each of $$(".chosen")) each.classList.remove("chosen");
  branch?.classList.add("chosen");
  branch?.scrollIntoView({ block: "nearest" });
}

/** Opens the tree down to the concept in the pane. */
export async function reveal() {
  const article = $("#concept article");
  let [level, item] = [$("#tree"), null];
  for (const iri of JSON.parse(article?.dataset.place ?? "[]")) {
    if (item) await unfold(item), (level = item.children[1]);
    if (level && !within(level, iri)) {
      const html = await fetchPart("level", { parent: item?.dataset.iri, only: iri });
      if (!within(level, iri) && html.includes("data-iri")) level.insertAdjacentHTML("afterbegin", html);
    }
    if (!(item = level && within(level, iri))) return;
  }
  if (!$("#tree").hidden && article?.isConnected) highlight(item?.firstElementChild);
}

let showing;
/** Resolves when the pane shows the concept that was chosen last. */
export const shown = () => showing;

async function fill(iri, branch) {
  try {
    const html = await fetchConcept(iri);
    if (html === null) return;
    $("#concept").innerHTML = html || '<p class="empty">Choose a concept.</p>';
    if (!branch?.closest("#tree")) await reveal();
  } catch (error) {
    showFailure($("#concept"), error);
  }
}

export function show(iri, branch, { replace = false } = {}) {
  highlight(branch);
  const place = address(["vocabularies", name], { run, concept: iri });
  if (iri !== chosenIri()) history[replace ? "replaceState" : "pushState"](null, "", place);
  return (showing = fill(iri, branch));
}

/** Reads the tree again, and unfolds what was unfolded. Without an `iri`, shows whatever is chosen by then. */
export async function refresh(iri, options = {}) {
  const open = new Set($$("#tree [aria-expanded=true]").map((fold) => fold.closest("li").dataset.iri));
  const fresh = element("ul");
  fresh.innerHTML = await fetchPart("level");
  if (fresh.children.length === 1) open.add(fresh.children[0].dataset.iri);
  const restore = (level) => Promise.all([...(level?.children ?? [])].filter((item) => open.delete(item.dataset.iri)).map((item) => unfold(item).then(() => restore(item.children[1]))));
  await restore(fresh);
  $("#tree").replaceChildren(...fresh.children);
  await show(iri === undefined ? chosenIri() : iri, null, options);
}
