// One cause: what to change, the path or cycle that holds the memory, and where it was allocated.

const edgeOf = (hop) => [VIEW.edges[hop.edge] ?? hop.edge.replaceAll("_", " "), EDGE_LINES[hop.edge] ?? "plain"];

function drawEdge(hop) {
  const [words] = edgeOf(hop);
  return html(
    "div",
    { class: "edge" },
    html("span", { class: "kind" }, words),
    hop.name != null && hop.name !== words && html("code", {}, hop.name),
    hop.break && html("strong", { class: "cut" }, "break this reference"),
  );
}

const isSameLine = (a, b) => a?.line != null && a.line === b?.line && a.file === b.file;

function drawHop(hop, index, path) {
  const repeats = isSameLine(hop.place, path[index - 1]?.place);
  const startsHere = index === 0 && hop.edge === "root" && hop.name == null && !hop.break;
  return html(
    "li",
    { class: ["hop", edgeOf(hop)[1], hop.break && "break", hop.closes_cycle && "closes"].filter(Boolean).join(" ") },
    !startsHere && drawEdge(hop),
    html(
      "div",
      { class: "node" },
      html("div", { class: "object" }, hop.object, hop.closes_cycle && html("em", {}, " (the same one: a cycle)")),
      !hop.closes_cycle && (repeats ? html("span", { class: "place" }, "the same line") : sourceLine(hop.place)),
    ),
  );
}

function drawPath(finding) {
  const reach = finding.frozen ? "gc.freeze() hid this cycle from the collector." : wordsFor("reach", finding.reach);
  if (!finding.path.length) return html("p", { class: "note" }, `There is no path to show. ${reach}`);
  const isCycle = finding.path.some((hop) => hop.closes_cycle);
  const styles = new Set(finding.path.slice(1).map((hop) => edgeOf(hop)[1]));
  const keys = Object.entries(EDGE_STYLES).filter(([style]) => styles.has(style));
  return [
    html(
      "div",
      { class: "row" },
      html("h4", {}, "What holds it", html("span", {}, reach)),
      html(
        "ul",
        { class: "legend", "aria-hidden": "true" },
        keys.map(([style, words]) => html("li", { class: style }, html("i", { class: "stroke" }), words)),
      ),
    ),
    html("ol", { class: isCycle ? "path cycle" : "path" }, finding.path.map(drawHop)),
    leftOut(finding, "path", "hop"),
  ];
}

const drawOtherHolder = ({ path, culprit }) => [
  html("h4", {}, "Also held here", html("span", {}, "so remove this reference too")),
  drawStatement(culprit),
  html("ol", { class: "path" }, path.map(drawHop)),
];

// A library's statement comes with its package, and with the user's line that led there.
const drawStatement = (place) => [
  sourceLine(place),
  place?.called_from && [
    html("p", { class: "note" }, place.package ? `In ${place.package}, called from` : "Called from"),
    sourceLine(place.called_from),
  ],
];

function drawFix({ culprit, suspects, advice, why_kept }, trial) {
  const heading = culprit ? "The line to change" : suspects?.length ? "One of these lines" : "What to change";
  const blamed = culprit ?? suspects?.[0];
  return html(
    "div",
    { class: "fix" },
    html("h4", {}, heading, why_kept && ", if it is not meant to stay"),
    culprit ? drawStatement(culprit) : (suspects ?? []).map(drawStatement),
    html("p", {}, prose(advice)),
    html(
      "p",
      { class: "note" },
      blamed ? ["Evidence: ", prose(blamed.evidence), "."] : "The trace does not show which line made the reference.",
      trial && ` ${trial}`,
    ),
  );
}

function drawStack(finding) {
  if (!finding.stack?.length) return null;
  const row = (frame) => [sourceLine(frame), frame.package ?? ""];
  return html(
    "details",
    { class: "stack" },
    html("summary", {}, "The whole stack of the largest site, innermost first"),
    html("div", { class: "bare" }, table([["Frame"], ["Package"]], finding.stack.map(row))),
    leftOut(finding, "stack", "frame"),
  );
}

function drawSites(finding) {
  if (!finding.sites.length) return null;
  const largest = Math.max(...finding.sites.map((site) => site.bytes));
  const row = (site) => [sourceLine(site), meter(site.bytes / (largest || 1), "neutral"), size(site.bytes)];
  return [
    html("h4", {}, "Where it was allocated"),
    html("div", { class: "bare" }, table([["Line"], ["Share", "bar"], ["Size", "amount"]], finding.sites.map(row))),
    leftOut(finding, "sites", "line"),
  ];
}

function whoHasIt({ who, findings, total_bytes, shown_for }) {
  if (findings === 1) return who && ["Found in", who];
  return ["Found in", `${who || shown_for}, ${size(total_bytes)} in all; shown for ${shown_for}`];
}

function drawCause(cause) {
  const { finding, unit } = cause;
  const rate = [unit && `${cause.count || size(finding.bytes)} in all`, cause.rate].filter(Boolean).join(", ");
  const amount = unit ? `${unit},` : size(finding.bytes);
  const aside = [cause.holder && [prose(cause.holder), ". "], cause.why_kept, cause.error, cause.remark && ` ${cause.remark}`, cause.use && ` ${cause.use} `, cause.projection && `At this rate: ${cause.projection}.`];
  return html(
    "details",
    { class: `card finding ${cause.kind}`, id: cause.anchor, open: cause.startsOpen },
    html(
      "summary",
      {},
      html("span", { class: "tag" }, html("i", { class: `swatch ${cause.colour}` }), cause.title),
      html("h3", {}, `${amount} on ${finding.device} ${cause.held}`),
      rate && html("span", { class: "rate" }, rate),
      aside.some(Boolean) && html("span", { class: "aside" }, aside),
    ),
    facts([
      whoHasIt(cause),
      finding.objects > 0 && ["Objects", number(finding.objects)],
      finding.shape && ["Tensor", `[${finding.shape.join(", ")}] ${finding.dtype ?? ""}`],
      finding.only_saved_or_hook && ["Alive only through", "saved tensors, ctx or hooks"],
      ["Id", html("code", {}, finding.id)],
    ]),
    cause.differences.map(notice),
    drawFix(finding, cause.trial),
    drawPath(finding),
    (finding.also_held_by ?? []).flatMap(drawOtherHolder),
    drawSites(finding),
    drawStack(finding),
  );
}
