// What was alive at a peak or a failure, and what resident memory is made of.

const SMALLEST_SHARE = 0.001; // for a row
const MOST_ROWS = 8;

// Rows have a name and bytes, and may have a colour and a site.
function drawShares(title, rows) {
  const total = rows.reduce((sum, row) => sum + row.bytes, 0);
  const shown = rows.filter((row) => row.bytes >= SMALLEST_SHARE * total).sort((a, b) => b.bytes - a.bytes);
  const cells = ({ name, bytes, colour, site }) => [name, meter(bytes / total, colour ?? "neutral"), size(bytes), percent(bytes / total), site];
  const columns = [[title, "owner"], ["", "bar"], ["Size", "amount"], ["Share", "amount"], [rows.some((row) => row.site) && "Mostly allocated at"]];
  return html("div", { class: "owners" }, table(columns, shown.map(cells)));
}

function drawRoles({ roles, cache_bytes: cache }) {
  const rows = roles.map(({ role, bytes, site }) => ({
    name: wordsFor("role", role),
    bytes,
    colour: role === "leaks" ? "series-0" : null,
    site: sourceLine(site),
  }));
  return drawShares("Role", cache > 0 ? [...rows, { name: wordsFor("role", "cache"), bytes: cache }] : rows);
}

function drawEarlier({ kind, bytes, site, holder, advice }) {
  return notice([
    `${size(bytes)} is ${wordsFor("earlier", kind)}`,
    site && [" at ", placeLabel(site)],
    holder && [", held by ", html("code", {}, holder)],
    ". ",
    prose(advice),
  ]);
}

// In the order of their names. A module that was too small to be listed leaves its children to its parent.
function treeOfModules(modules) {
  const root = flameNode(null, { name: "All modules", bytes: 0 });
  const nodes = new Map();
  const pathOf = ({ model, name }) => (name ? `${model}.${name}` : model);
  for (const module of [...modules].sort((a, b) => pathOf(a).localeCompare(pathOf(b), "en", { numeric: true }))) {
    const parts = pathOf(module).split(".");
    const parent = parts.map((_, cut) => nodes.get(parts.slice(0, -1 - cut).join("."))).find(Boolean) ?? root;
    const saving = module.checkpoint_saves > 0 && `checkpointing it would save about ${size(module.checkpoint_saves)}`;
    const node = flameNode(parent, {
      name: module.name || module.model,
      label: module.name ? module.name.split(".").slice(/(^|\.)\d+$/.test(module.name) ? -2 : -1).join(".") : null,
      bytes: module.total_bytes,
      detail: [module.type, saving].filter(Boolean).join(" · "),
      hue: "series-4",
    });
    nodes.set(pathOf(module), node);
    root.bytes += parent === root ? node.bytes : 0;
  }
  return root;
}

function drawLines(peak) {
  const row = (site) => [sourceLine(site), wordsFor("role", site.role), size(site.bytes)];
  const rows = peak.sites.slice(0, MOST_ROWS).map(row);
  return rows.length > 0 && html("div", { class: "lines" }, table([["Line"], ["Mostly", "role"], ["Size", "amount"]], rows));
}

function drawHeld(peak) {
  return [
    drawSavings(peak),
    drawStep(peak),
    drawRoles(peak),
    peak.mapped_words && html("p", { class: "note" }, peak.mapped_words),
    !peak.savings?.length && peak.earlier.map(drawEarlier),
    drawPeakHolders(peak),
    drawPhases(peak),
    drawLines(peak),
    peak.modules.length > 0 && drawFlame(treeOfModules(peak.modules), "By the module that was running"),
    leftOut(peak, "modules", "module"),
    peak.flame.length > 0 && drawFlame(treeOfStacks(peak.flame, "All", peak.bytes), "By stack"),
    leftOut(peak, "flame", "frame"),
  ];
}

function drawPeak(peak, owner) {
  const when = [peak.step > 0 && `in step ${number(peak.step)}`, wordsFor("phase", peak.phase), owner && `in ${processName(owner)}`].filter(Boolean).join(", ");
  return html(
    "div",
    { class: "part peak" },
    html("h4", {}, `Peak on ${peak.device}: ${peak.exact ? "" : "at least "}${size(peak.bytes)}`, html("span", {}, when)),
    drawHeld(peak),
  );
}

function drawGrowth(process) {
  if (!process.growth_flame?.length) return null;
  const flame = drawFlame(treeOfStacks(process.growth_flame, "All", 0), "What accumulated, by stack");
  return html("div", { class: "part growth" }, flame, leftOut(process, "growth_flame", "frame"));
}

function drawCauseOfResident({ cause, bytes, count: reached, advice }) {
  const words = wordsFor("resident_cause", cause);
  return notice([reached ? `The number of ${words} kept rising, to ${number(reached)}. ` : `${size(bytes)} ${words}. `, prose(advice)]);
}

function drawResident({ resident }) {
  if (!resident) return null;
  const details = [
    ...resident.imports.map((site) => ["Import", site.file ? sourceLine(site) : "before your code ran", size(site.bytes)]),
    ...resident.mapped_files.map(({ name, bytes }) => ["Mapped file", name, size(bytes)]),
    ...resident.own_allocators.map(({ name, bytes }) => ["Mapped by a library", name, size(bytes)]),
  ];
  return html(
    "div",
    { class: "part resident" },
    html("h4", {}, `Resident memory: ${size(resident.bytes)}`, resident.step > 0 && html("span", {}, `in step ${number(resident.step)}`)),
    drawShares("Part", resident.parts.map(({ name, bytes }) => ({ name: wordsFor("part", name), bytes }))),
    resident.causes.map(drawCauseOfResident),
    details.length > 0 && html("div", { class: "lines" }, table([["Of all that", "role"], [""], ["Size", "amount"]], details)),
  );
}
