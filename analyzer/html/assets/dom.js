// Builds elements. Strings become text nodes and nothing else, so a name from the traced program is never markup.

const SVG_NAMESPACE = document.getElementById("svg").content.firstChild.namespaceURI;

// Control characters, and those that reorder the text around them, are shown as escapes.
function visible(text) {
  return String(text).replace(
    /[\u0000-\u0008\u000a-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
    (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

// Children may be nested in arrays. Null and false are skipped, as children and as attributes.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : visible(child));
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

function refill(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

// Columns are [title, class]; rows are arrays of cells.
function table(columns, rows) {
  const cell = (tag, content, index) => html(tag, { class: columns[index][1] }, content);
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, columns.map(([title], index) => cell("th", title, index)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map((content, index) => cell("td", content, index))))),
  );
}

// Terms are [name, value], or false.
function facts(terms) {
  const pair = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "facts" }, terms.filter(Boolean).map(pair));
}

const notice = (text) => html("p", { class: "notice" }, text);

// Advice quotes code between backticks.
function prose(text) {
  const parts = text.split("`");
  if (parts.length % 2 === 0) return text;
  return parts.map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

// A variable, or words such as "the autograd graph".
const holderLabel = (name) => (name.includes(" ") ? name : html("code", {}, name));

// The file's name, with the whole path as its tooltip.
function placeLabel(place) {
  const file = place.file && place.file.split("/").pop() + (place.line ? ":" + place.line : "");
  return html(
    "span",
    { class: "place", title: place.file },
    file && html("b", {}, file),
    place.function && place.function !== "<module>" && [file && " in ", place.function],
    !file && !place.function && "unknown place",
  );
}

function sourceLine(place) {
  if (!place) return null;
  return html("div", { class: "source" }, placeLabel(place), place.source && html("code", {}, place.source));
}

function meter(fraction, colour) {
  const bar = html("span", { class: colour });
  bar.style.width = `${Math.min(100, 100 * fraction || 0)}%`;
  return html("div", { class: "meter", "aria-hidden": "true" }, bar);
}

// Says so when the file holds only the start of `owner[key]`.
function leftOut(owner, key, noun) {
  const total = owner[key + "_total"];
  return total ? html("p", { class: "note" }, `The first ${owner[key].length} of ${count(total, noun)}.`) : null;
}
