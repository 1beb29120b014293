import { $, address, latestOnly, notify, part, showFailure } from "./page.js";

const { name, run, concept: firstConcept } = $("#vocabulary").dataset;
const fetchPart = (kind, query) => part(address(["parts", "vocabularies", name, kind], { run, ...query }));
const fetchConcept = latestOnly((_, iri) => fetchPart("concept", { iri }));
const fetchMatches = latestOnly((_, text) => (text ? fetchPart("search", { text }) : ""));
const complain = (error) => notify(error.message, "failure");

async function unfold(item, open = true) {
  const fold = $(":scope > .branch > button.fold", item);
  if (!fold) return;
  fold.setAttribute("aria-expanded", open);
  item.children[1] ?? item.append(document.createElement("ul"));
  const level = Object.assign(item.children[1], { hidden: !open });
  if (open && !level.children.length) level.innerHTML = await fetchPart("level", { parent: item.dataset.iri });
}

function highlight(branch) {
  for (const each of document.querySelectorAll(".chosen")) each.classList.remove("chosen");
  branch?.classList.add("chosen");
  branch?.scrollIntoView({ block: "nearest" });
}

/** Opens the tree down to a concept, as far as the levels that are shown lead. */
async function reveal(lineage) {
  let [level, item] = [$("#tree"), null];
  for (const iri of lineage) {
    if (item) await unfold(item), (level = item.children[1]);
    item = [...(level?.children ?? [])].find((each) => each.dataset.iri === iri);
    if (!item) return;
  }
  if (!$("#tree").hidden) highlight(item?.firstElementChild);
}

async function show(iri, branch) {
  highlight(branch);
  const html = await fetchConcept(iri);
  if (html === null) return;
  $("#concept").innerHTML = html;
  history.replaceState(null, "", address(["vocabularies", name], { run, concept: iri }));
  if (!branch?.closest("#tree")) await reveal(JSON.parse($("#concept article").dataset.lineage));
}

async function act(button) {
  if (button.matches(".fold")) return unfold(button.closest("li"), button.ariaExpanded !== "true");
  if (button.matches(".more")) {
    button.disabled = true;
    button.parentElement.outerHTML = await fetchPart("level", { ...button.dataset });
  } else await show(button.dataset.concept, button.closest(".branch"));
}

$("#vocabulary").addEventListener("click", ({ target }) => target.matches("button") && act(target).catch(complain));
$("#search").addEventListener("input", async ({ target }) => {
  const html = await fetchMatches(target.value.trim()).catch((error) => (complain(error), null));
  if (html === null) return;
  $("#matches").innerHTML = html;
  [$("#matches").hidden, $("#tree").hidden] = [!html, Boolean(html)];
});
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  if (event.key === "/" && !typing) return event.preventDefault(), $("#search").select();
  if (event.target === $("#search") && event.key === "Enter") return $("#matches .twig")?.click();
  if (!event.key.startsWith("Arrow") || (typing && !(event.target === $("#search") && event.key === "ArrowDown"))) return;
  event.preventDefault();
  const item = event.target.closest("#tree li");
  if (event.key === "ArrowRight" || event.key === "ArrowLeft") return item && unfold(item, event.key === "ArrowRight").catch(complain);
  const twigs = [...document.querySelectorAll(".tree .twig")].filter((each) => each.offsetParent);
  const next = twigs[twigs.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)];
  next?.focus();
  next?.click();
});

try {
  $("#tree").innerHTML = await fetchPart("level");
  if ($("#tree").children.length === 1) await unfold($("#tree li"));
  if (firstConcept) await show(firstConcept).catch((error) => showFailure($("#concept"), error));
} catch (error) {
  showFailure($("#tree"), error);
}
