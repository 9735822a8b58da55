// The page: its verdict, its sections and its theme.

const SERIES_COLOURS = 6;
const OPEN_AT_FIRST = 3;
const SECTIONS = {
  leaks: ["Leaks", "Memory that grows. These fail the gate."],
  kept: ["Kept", "Accumulated, but does not fail the gate."],
  minor: ["Minor", "Growing, but not enough to fail the gate."],
  pinned: ["Pinned", "Not growing, but alive only through saved tensors, hooks or a cycle that cannot be collected."],
};

function nameCauses(causes) {
  const seen = {};
  return causes.map((cause, index) => {
    const ordinal = (seen[cause.kind] = (seen[cause.kind] ?? 0) + 1);
    return {
      ...cause,
      title: `${wordsFor("kind", cause.heading)} ${ordinal}`,
      anchor: `${cause.kind}-${ordinal}`,
      colour: `series-${index % SERIES_COLOURS}`,
      startsOpen: index === 0 || (cause.kind === "leaks" && index < OPEN_AT_FIRST),
    };
  });
}

// A style, a title and perhaps a reason. Never "no leak" for want of evidence.
function headline({ totals, absence }) {
  const leaks = totals.leaks > 0 && count(totals.leaks, "leak");
  if (totals.out_of_memory) return ["grows", leaks ? `Out of memory, and ${leaks}` : "Out of memory"];
  if (leaks) return ["grows", `${leaks} found`];
  if (totals.grows) return ["grows", "Memory grows, and the trace does not show why"];
  const style = absence.kind === "clean" ? "steady" : "undecided";
  return [style, [wordsFor("absence", absence.kind), absence.cause].filter(Boolean).join(": "), absence.words];
}

function summary(view) {
  const { totals } = view;
  const verdicts = [[totals.grows, "growing"], [totals.steady, "steady"], [totals.undecided, "undecided"]]
    .filter(([amount]) => amount)
    .map(([amount, words]) => `${number(amount)} ${words}`);
  return [
    count(totals.processes, "process") + (verdicts.length ? `: ${verdicts.join(", ")}` : ""),
    totals.kept && `${number(totals.kept)} kept`,
    totals.minor && `${number(totals.minor)} minor`,
    totals.pinned && `${number(totals.pinned)} pinned`,
    view.ending && `the command ${view.ending}`,
  ].filter(Boolean).join(" · ");
}

function themeButton() {
  const isDark = () =>
    (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const toggle = () => (document.documentElement.dataset.theme = isDark() ? "light" : "dark");
  return html("button", { type: "button", id: "theme", click: toggle }, "Light / dark");
}

function listSections(view, causes) {
  const failed = view.processes.filter((process) => process.out_of_memory);
  const ofKind = (kind) => {
    const shown = causes.filter((cause) => cause.kind === kind);
    const rest = shown.length < view.totals[kind] && omitted(shown.length, view.totals[kind], "finding");
    return shown.length > 0 && [kind, ...SECTIONS[kind], [shown.map(drawCause), rest]];
  };
  const tightest = !failed.length && !view.totals.leaks && !view.totals.grows && tightestPeak(view.processes);
  if (tightest) tightest.peak.isFirst = true;
  return [
    tightest && ["peak", "Peak", "The most memory that was live at once.", html("div", { class: "card first" }, drawPeak(tightest.peak, view.totals.processes > 1 && tightest.process))],
    failed.length > 0 && ["out-of-memory", "Out of memory", "The last request that failed.", failed.map(drawOutOfMemory)],
    ofKind("leaks"),
    ofKind("kept"),
    view.processes.length > 0 && ["memory", "Memory over the run", null, drawProcesses(view, causes)],
    ofKind("minor"),
    ofKind("pinned"),
  ].filter(Boolean);
}

function drawPage(view) {
  const [verdict, title, reason] = headline(view);
  const sections = listSections(view, nameCauses(view.causes));
  const { incomplete } = view.totals;
  document.title = `leaktrace: ${title}`;
  return [
    html(
      "header",
      {},
      html("span", { class: "brand" }, "leaktrace ", html("small", {}, view.version)),
      html("nav", { "aria-label": "Sections" }, sections.map(([id, name]) => html("a", { href: "#" + id }, name))),
      themeButton(),
    ),
    html(
      "main",
      {},
      html("h1", { class: verdict }, title),
      reason && html("p", { id: "reason" }, reason),
      html("p", { class: "lead" }, html("code", { class: "command" }, commandLine(view)), summary(view)),
      incomplete > 0 && notice(`Events were lost in ${count(incomplete, "process")}.`),
      view.doubts.map((doubt) => notice(doubt.message)),
      leftOut(view, "doubts", "doubt"),
      view.warnings.map(notice),
      leftOut(view, "warnings", "warning"),
      sections.map(([id, name, hint, content]) =>
        html("section", { id }, html("h2", {}, name, hint && html("span", {}, hint)), content),
      ),
    ),
  ];
}

// Unfolds a finding that a link leads to, and takes the keyboard's focus along.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target instanceof HTMLDetailsElement) target.open = true;
  else target.tabIndex = -1;
  (target.querySelector(":scope > summary") ?? target).focus({ preventScroll: true });
  target.scrollIntoView();
}

// Not left to the browser: in a notebook's frame it would load the notebook's own address.
function followLink(event) {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  reveal(link.getAttribute("href"));
}

fill(document.body, { click: followLink }, drawPage(VIEW));
document.getElementById("fallback").remove();
reveal(location.hash);
