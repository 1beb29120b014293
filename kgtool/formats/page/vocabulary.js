// Shows the vocabulary that the page carries. Its texts only ever go into the page as text.
const $ = (selector, within = document) => within.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const AT_ONCE = 200;

// Properties

const [SKOS, XL] = ["http://www.w3.org/2004/02/skos/core#", "http://www.w3.org/2008/05/skos-xl#"];
const [RDF, RDFS] = ["http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2000/01/rdf-schema#"];
const [DC, OLD_DC] = ["http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/"];
const skos = (names) => names.split(" ").map((name) => SKOS + name);
const [PREFERRED, ALTERNATIVE, HIDDEN, NOTATION, BROADER, NARROWER] = skos("prefLabel altLabel hiddenLabel notation broader narrower");
const [REPLACED, TEXT, LABEL] = [`${DC}isReplacedBy`, `${RDF}value`, `${RDFS}label`];
const NAMES = [PREFERRED, `${DC}title`, `${OLD_DC}title`, LABEL];
const ORDER = [
  ...skos("notation definition scopeNote prefLabel altLabel hiddenLabel"), LABEL, REPLACED, `${DC}replaces`,
  ...skos("broader narrower related member example note historyNote changeNote editorialNote"),
  ...skos("exactMatch closeMatch broadMatch narrowMatch relatedMatch"),
];
const INVERSES = new Map([
  [REPLACED, `${DC}replaces`], [SKOS + "member", "Member of"],
  ...["broader narrower", "broadMatch narrowMatch", "broaderTransitive narrowerTransitive", "topConceptOf hasTopConcept"].map(skos),
  ...skos("related exactMatch closeMatch relatedMatch").map((each) => [each, each]),
].flatMap(([one, other]) => [[one, other], [other, one]]));
const WORDS = new Map([
  ...data.properties,
  ...[...INVERSES.keys()].map((each) => [each, each.replace(/.*[#/]/, "").replace(/(?<=[a-z])[A-Z]/g, (start) => ` ${start.toLowerCase()}`)]),
  [PREFERRED, "Preferred label"], [ALTERNATIVE, "Synonyms"], [HIDDEN, "Hidden labels"], [REPLACED, "Replaced by"],
]);
// A SKOS-XL label reads as a plain one that has more to say.
const properties = data.properties.map(([iri]) => (iri === `${XL}literalForm` ? TEXT : iri.replace(XL, SKOS)));

// The vocabulary. A value is a node, an IRI that is not described here, or [text, language].

const nodes = data.nodes.map((row) => ({ iri: row[0], kind: row[1], row, incoming: [] }));
const isNode = (value) => Boolean(value.row);
const isConcept = (value) => value.kind === "concept";
const entries = nodes.filter((node) => node.kind);
const ofKind = (kind) => entries.filter((node) => node.kind === kind);
const decoded = (value) => (typeof value === "number" ? nodes[value] : value);
for (const place of data.deprecated) nodes[place].deprecated = true;
for (const node of nodes) {
  for (const said of node.row.slice(2)) {
    if (!node.kind && !INVERSES.has(properties[said[0]])) continue;
    for (let at = 1; at < said.length; at++) if (typeof said[at] === "number") nodes[said[at]].incoming.push(said[0], node);
  }
}

function stated(node, property) {
  let found = [];
  for (let at = 2; at < node.row.length; at++) if (properties[node.row[at][0]] === property) found = found.concat(node.row[at].slice(1));
  return found.map(decoded);
}

/** What a property links a node to, at whichever end the link is stated. */
function linked(node, property) {
  const [found, inverse] = [new Set(stated(node, property)), INVERSES.get(property)];
  for (let at = 0; at < node.incoming.length; at += 2) if (properties[node.incoming[at]] === inverse) found.add(node.incoming[at + 1]);
  return [...found];
}

const textsOf = (value) => (Array.isArray(value) ? [value] : isNode(value) && !value.kind ? stated(value, TEXT).filter(Array.isArray) : []);
const texts = (node, property) => stated(node, property).flatMap(textsOf);
const children = (node) => linked(node, NARROWER).filter(isConcept);

// Languages

const primary = (tag) => tag.split("-")[0].toLowerCase();
const offered = (wanted) => data.languages.find((tag) => tag === wanted) ?? data.languages.find((tag) => primary(tag) === primary(wanted));
let language = navigator.languages.map(offered).find(Boolean) ?? data.languages[0] ?? "";
let collator;
const distance = ([, tag]) => (tag === language ? 0 : !tag ? 2 : primary(tag) === primary(language) ? 1 : tag === "en" ? 3 : tag === data.languages[0] ? 4 : 5);
const nearest = (all) => all.reduce((best, text) => (distance(text) < distance(best) ? text : best), all[0]);
/** Browsers refuse some tags that RDF allows. */
function ifKnown(make) {
  try { return make(); } catch { return undefined; }
}

function name(node) {
  for (const property of NAMES) {
    const best = nearest(texts(node, property).filter(([text]) => text.trim()));
    if (best) return best;
  }
  return [node.iri];
}
const notation = (node) => texts(node, NOTATION)[0]?.[0] ?? "";

function sorted(all) {
  const byNotation = $("#by-notation input").checked;
  const keyed = all.map((node) => [(byNotation && notation(node)) || name(node)[0], node]);
  return keyed.sort(([one], [other]) => collator.compare(one, other)).map(([, node]) => node);
}

// Pieces of the page

function element(tag, attributes, ...content) {
  const made = Object.assign(document.createElement(tag), attributes);
  made.append(...content.filter(Boolean));
  return made;
}
const count = (number, noun, plural = `${noun}s`) => `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
const fragment = (node) => `#${encodeURIComponent(node.iri).replaceAll("%2F", "/").replaceAll("%3A", ":")}`;
const text = ([words, tag]) => element("span", { dir: "auto", lang: tag ?? "" }, words);
const tagged = (value) => element("span", {}, text(value), distance(value) > 2 && element("small", {}, value[1]));
const outward = (iri) => (/^https?:/i.test(iri) ? element("a", { href: iri, rel: "noreferrer", target: "_blank" }, iri) : text([iri]));

function link(node) {
  const code = $("#by-notation input").checked && notation(node);
  return element("a", { href: fragment(node), className: node.deprecated ? "deprecated" : "" }, code && element("span", { className: "notation" }, code), tagged(name(node)));
}
const links = (all, between) => all.flatMap((each, at) => [at ? between : "", each.kind ? link(each) : value(each, 0)]);

/** Fills a list with the first of many items, and a button for more. */
function fill(list, all, make, start = 0) {
  list.append(...all.slice(start, start + AT_ONCE).map(make));
  if (start + AT_ONCE < all.length) {
    const more = element("li", {}, element("button", { className: "more" }, `Show more of ${all.length.toLocaleString("en")}`));
    more.firstChild.onclick = () => (more.remove(), fill(list, all, make, start + AT_ONCE));
    list.append(more);
  }
  return list;
}

// The tree

const items = new WeakMap();
const opened = (item, open) => {
  const { fold, below } = items.get(item);
  if (!fold) return;
  fold.setAttribute("aria-expanded", open);
  if (open && !item.children[1]) item.append(level(element("ul"), sorted(below())));
  if (item.children[1]) item.children[1].hidden = !open;
};

function treeItem(content, below, node) {
  const fold = below && element("button", { className: "fold", ariaExpanded: "false", ariaLabel: `Under ${content.textContent}` });
  const item = element("li", {}, element("div", { className: "row" }, fold || element("span", { className: "fold" }), content));
  if (fold) fold.onclick = () => opened(item, fold.getAttribute("aria-expanded") !== "true");
  items.set(item, { fold, below, node });
  return item;
}
const nodeItem = (node) => treeItem(link(node), children(node).length ? () => children(node) : null, node);
const level = (list, all) => fill(list, all, nodeItem);

const roots = data.roots.map(decoded);
const rootSet = new Set(roots);
const isRetired = (node) => node.deprecated && !children(node).length;
const GROUPS = [["Deprecated", roots.filter(isRetired)], ["Collections", ofKind("collection")], ["Concept schemes", ofKind("scheme")]];

function showTree() {
  $("#tree").replaceChildren();
  level($("#tree"), sorted(roots.filter((node) => !isRetired(node))));
  if ($("#tree").children.length === 1) opened($("#tree li"), true);
  for (const [title, members] of GROUPS.filter(([, all]) => all.length)) {
    const item = treeItem(element("span", { className: "quiet" }, `${title} (${members.length.toLocaleString("en")})`), () => members);
    items.get(item).members = new Set(members);
    $("#tree").append(item);
  }
}

/** A shortest way down to a node. */
function lineage(node) {
  const below = new Map([[node, null]]);
  for (let [at] of below) {
    if (rootSet.has(at)) {
      const path = [];
      for (; at; at = below.get(at)) path.push(at);
      return path;
    }
    for (const parent of linked(at, BROADER)) if (isConcept(parent) && !below.has(parent)) below.set(parent, at);
  }
  return [node];
}

function reveal(path) {
  let item = [...$("#tree").children].find((each) => items.get(each)?.members?.has(path[0]));
  for (const node of path) {
    if (item) opened(item, true);
    const list = item?.children[1] ?? $("#tree");
    item = [...list.children].find((each) => items.get(each)?.node === node);
    // Beyond the part of a long level that is shown.
    if (!item) list.prepend((item = nodeItem(node)));
  }
  return item.firstChild;
}

// An entry

/** Labels and notes that are resources give their text, and then whatever else is said of them. */
function value(shown, depth) {
  if (typeof shown === "string") return outward(shown);
  if (Array.isArray(shown)) return /^https?:\S+$/.test(shown[0]) ? outward(shown[0]) : tagged(shown);
  if (shown.kind) return link(shown);
  const own = textsOf(shown);
  const details = depth > 0 && facts(shown, depth - 1, [TEXT, `${RDF}type`, `${SKOS}inScheme`, ...INVERSES.keys()]);
  const head = own.length ? links(own, " · ") : shown.iri.startsWith("_:") ? [] : [outward(shown.iri)];
  return element("div", {}, ...head, details);
}

function listed(head) {
  const [seen, members] = [new Set(), []];
  for (let at = head; at && isNode(at) && !seen.has(at); [at] = stated(at, `${RDF}rest`)) seen.add(at), members.push(...stated(at, `${RDF}first`));
  return members.length ? members : [head];
}

function facts(node, depth, without) {
  const groups = new Map();
  const incoming = node.kind ? node.incoming.filter((_, at) => at % 2 === 0).map((place) => properties[place]) : [];
  for (const property of new Set([...node.row.slice(2).map(([place]) => properties[place]), ...incoming.map((each) => INVERSES.get(each))])) {
    if (property && !without.includes(property)) groups.set(property, node.kind ? linked(node, property) : stated(node, property));
  }
  for (const property of new Set(incoming.filter((each) => !INVERSES.has(each) && each !== `${SKOS}inScheme`))) {
    groups.set(`${WORDS.get(property)} (from)`, node.incoming.filter((_, at) => at % 2 && incoming[(at - 1) / 2] === property));
  }
  const rank = ([property]) => (ORDER.indexOf(property) + 1 || ORDER.length + 1);
  const rows = [...groups].sort((one, other) => rank(one) - rank(other)).flatMap(([property, all]) => {
    const words = WORDS.get(property) ?? property;
    return [element("dt", { title: property }, words[0].toUpperCase() + words.slice(1)), element("dd", {}, ...values(all, depth))];
  });
  return rows.length ? element("dl", {}, ...rows) : null;
}

/** Texts in the chosen language come first. Many in others are folded away. */
function values(all, depth) {
  const list = (some) => fill(element("ul"), some, (each) => element("li", {}, value(each, depth)));
  const far = (each) => distance(nearest(textsOf(each)) ?? ["", language]);
  const rest = all.filter((each) => !each.kind).flatMap(listed).sort((one, other) => far(one) - far(other));
  const foreign = rest.filter((each) => far(each) > Math.max(2, far(rest[0])));
  const near = [...sorted(all.filter((each) => each.kind)), ...rest.slice(0, rest.length - foreign.length)];
  if (foreign.length < 5 && foreign.every((each) => textsOf(each)[0][0].length < 80)) return [list([...near, ...foreign])];
  return [list(near), element("details", {}, element("summary", {}, `${foreign.length} in other languages`), list(foreign))];
}

const byIri = new Map(entries.map((node) => [node.iri, node]));
const scheme = ofKind("scheme").length === 1 && name(ofKind("scheme")[0])[0] !== ofKind("scheme")[0].iri && ofKind("scheme")[0];

function named(wanted) {
  const fits = (node) => notation(node) === wanted || node.iri.endsWith(`/${wanted}`) || node.iri.endsWith(`#${wanted}`);
  return byIri.get(wanted) ?? entries.find(fits);
}

let clicked;
function showEntry() {
  const raw = location.hash.slice(1);
  const node = raw && (named(ifKnown(() => decodeURIComponent(raw))) ?? named(raw));
  $(".chosen")?.classList.remove("chosen");
  document.title = [node && name(node)[0], $("#title").textContent].filter(Boolean).join(" · ");
  $("#entry").scrollTop = 0;
  if (!node) {
    const deprecated = data.deprecated.length ? `, of which ${data.deprecated.length.toLocaleString("en")} deprecated` : "";
    return $("#entry").replaceChildren(
      raw ? element("p", { className: "warning" }, "The concept that this link names is not in the vocabulary.") : "",
      element("h2", {}, $("#title").textContent),
      element("p", { className: "quiet" }, count(ofKind("concept").length, "concept") + deprecated),
      (scheme && facts(scheme, 2, [`${RDF}type`, `${SKOS}hasTopConcept`, ...NAMES])) || "",
    );
  }
  const [path, successors] = [lineage(node), linked(node, REPLACED)];
  $("#entry").replaceChildren(
    path.length > 1 ? element("p", { className: "quiet" }, path.length > 13 && "… › ", ...links(path.slice(-13, -1), " › "), " ›") : "",
    element("h2", {}, text(name(node))),
    element("p", { className: "iri" }, outward(node.iri)),
    node.deprecated ? element("p", { className: "warning" }, "Deprecated. ", successors.length && "Use ", ...links(successors, ", ")) : "",
    facts(node, 2, [`${RDF}type`]) ?? "",
  );
  const row = clicked?.isConnected && $("a", clicked).hash === location.hash ? clicked : reveal(path.slice(0, 200));
  row.classList.add("chosen");
  row.scrollIntoView({ block: "nearest" });
}

// Search

const folded = (words) => words.toLowerCase().normalize("NFKD").replace(/\p{Diacritic}/gu, "").replaceAll("ß", "ss").replace(/[‘’]/g, "'").replace(/[‐–—]/g, "-");
let index;

function search(typed) {
  index ??= entries.flatMap((node) => [...NAMES, ALTERNATIVE, HIDDEN, NOTATION].flatMap((property) => texts(node, property).map((label) => ({ node, label, key: folded(label[0]) }))));
  const wanted = folded(typed);
  const words = wanted.split(/\s+/);
  const rank = ({ node, label, key }) => (key === wanted ? 0 : key.startsWith(wanted) ? 4 : 8) + (node.deprecated ? 2 : 0) + (distance(label) > 2 ? 1 : 0) + key.length / 1e4;
  const best = new Map(byIri.has(typed) ? [[byIri.get(typed), { node: byIri.get(typed), label: [typed], rank: 0 }]] : []);
  for (const hit of index) {
    if (!words.every((word) => hit.key.includes(word))) continue;
    hit.rank = rank(hit);
    if (!(best.get(hit.node)?.rank <= hit.rank)) best.set(hit.node, hit);
  }
  return [...best.values()].sort((one, other) => one.rank - other.rank);
}

function match({ node, label }) {
  const successors = node.deprecated ? linked(node, REPLACED) : [];
  const as = label[0] !== name(node)[0] && element("small", {}, "as ", text(label));
  return element("li", { className: "row" }, element("span", {}, link(node), as, successors.length && " → ", ...links(successors, ", ")));
}

function showMatches() {
  const typed = $("#search").value.trim();
  [$("#tree").hidden, $("#matches").hidden] = [Boolean(typed), !typed];
  if (!typed) return (clicked = null), showEntry();
  const hits = search(typed);
  $("#matches").replaceChildren(element("p", { className: "quiet", role: "status" }, count(hits.length, "match", "matches")), fill(element("ul"), hits, match));
  $("nav").scrollTop = 0;
}

function showAll() {
  collator = ifKnown(() => new Intl.Collator(language, { numeric: true })) ?? new Intl.Collator("en", { numeric: true });
  if (scheme) $("#title").textContent = name(scheme)[0];
  showTree();
  showEntry();
  if ($("#search").value.trim()) showMatches();
}

const languageNames = new Intl.DisplayNames("en", { type: "language" });
const options = data.languages.map((tag) => new Option(ifKnown(() => languageNames.of(tag)) ?? tag, tag));
$("#language").append(...options.sort((one, other) => one.text.localeCompare(other.text)));
Object.assign($("#language"), { value: language, hidden: options.length < 2, onchange: ({ target }) => ((language = target.value), showAll()) });
Object.assign($("#by-notation"), { hidden: !properties.includes(NOTATION), onchange: showAll });
$("#search").oninput = showMatches;
$("nav").onclick = ({ target }) => (clicked = target.closest("a") && target.closest(".row"));
addEventListener("hashchange", showEntry);
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const searching = target === $("#search");
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (key === "/" && !searching) return event.preventDefault(), $("#search").select();
  if (key === "Enter" && searching) return $("#matches:not([hidden]) a")?.click();
  if (!key.startsWith("Arrow") || !(target.closest("nav") || (searching && key === "ArrowDown"))) return;
  event.preventDefault();
  if (key === "ArrowLeft" || key === "ArrowRight") return items.has(target.closest("li")) && opened(target.closest("li"), key === "ArrowRight");
  const shown = [...document.querySelectorAll("nav .row a:first-of-type")].filter((each) => each.offsetParent);
  const next = shown[shown.indexOf(target) + (key === "ArrowDown" ? 1 : -1)];
  next?.focus();
  next?.click();
});
showAll();
