// The processes: a list to choose from, and for the chosen one its charts and what held its memory.

// Of the process, or of one of its devices.
function verdictTag({ verdict, judged }, process) {
  const isDoubted = verdict === "steady" && process.doubts?.length;
  return html("span", { class: `verdict ${isDoubted ? "undecided" : verdict}` }, judged);
}

function drawOutOfMemory(process, index) {
  const failure = process.out_of_memory;
  const leak = process.shares.find((share) => share.kind === "leaks" && share.device === failure.device);
  return html(
    "details",
    { class: "card out-of-memory", open: index === 0 },
    html(
      "summary",
      {},
      html("span", { class: "tag" }, "Out of memory"),
      html("h3", {}, `A request for ${size(failure.requested_bytes)} on ${failure.device} failed`),
    ),
    facts([
      ["Process", processName(process)],
      failure.step > 0 && ["At step", number(failure.step)],
      ["Failed requests", number(failure.failures)],
      process.ending && ["The process", process.ending],
    ]),
    leak && notice(`Fix the leak first: this process leaks on ${failure.device} (${leak.id}).`),
    failure.site && html("div", { class: "fix" }, html("h4", {}, "Requested at"), sourceLine(failure.site)),
    failure.held && [html("h4", {}, `${failure.device} held then`), drawHeld(failure.held)],
  );
}

function drawDevice(device, process, causes) {
  const shares = process.shares
    .filter((share) => share.device === device.device && share.timeline.length)
    .map((share) => ({ title: share.id, colour: "neutral", kind: share.kind, ...causes[share.cause], timeline: share.timeline }));
  const amounts = [
    ...Object.entries(VIEW.vocabulary.amount).map(([key, words]) => [words, key === "pool_bytes" ? device[key] || null : device[key]]),
    ["pinned, in use", device.pinned?.live_bytes],
    ["pinned, reserved by PyTorch", device.pinned?.reserved_bytes || null],
  ];
  return html(
    "div",
    { class: "device" },
    html(
      "div",
      { class: "row" },
      html("h4", {}, device.device, " ", verdictTag(device, process), html("span", {}, device.rate)),
      facts(amounts.map(([name, bytes]) => bytes != null && [name, size(bytes)])),
    ),
    drawChart(device, shares, process),
  );
}

function drawLiveAtEnd({ live_at_end: holdings }) {
  if (!holdings.length) return null;
  const rows = holdings.map((holding) => [placeLabel(holding), number(holding.blocks), size(holding.bytes)]);
  return html(
    "details",
    { class: "more" },
    html("summary", {}, "Largest holdings of host memory at the end"),
    table([["Allocated by"], ["Blocks", "amount"], ["Size", "amount"]], rows),
  );
}

function drawLargestHolders(process) {
  if (!process.largest_holders?.length) return null;
  const name = ({ path: [root, first], held_by }) => {
    if (!root) return `held by ${wordsFor("held_by", held_by)}`;
    return first?.name == null ? root.object : [html("code", {}, first.name), ` in ${root.object}: ${first.object}`];
  };
  const row = (holder) => [name(holder), holder.device, size(holder.bytes), sourceLine(holder.sites[0])];
  return html(
    "div",
    { class: "holders" },
    html("h4", {}, "Largest holders", html("span", {}, "There is no verdict, so these need not be leaks.")),
    table([["Holder"], ["Device"], ["Size", "amount"], ["Mostly allocated at"]], process.largest_holders.map(row)),
    leftOut(process, "largest_holders", "holder"),
  );
}

function drawProcess(process, causes) {
  const { autograd, untracked_bytes_per_step: untracked } = process;
  return [
    html("h3", {}, processName(process), " ", html("code", { class: "command" }, commandLine(process))),
    facts([
      ["Steps", process.steps ? `${number(process.steps)}, ${process.step_source}` : "none"],
      process.loop && ["Loop", placeLabel(process.loop)],
      ["Ran", process.ran],
      process.ending && ["The process", process.ending],
      autograd.nodes > 0 && ["Backward passes", number(autograd.backward_passes)],
      untracked > 0 && ["Resident growth that no event explains", `+${size(untracked)} a step`],
    ]),
    !process.complete && notice("Events were lost, so these figures may be too low."),
    process.doubts?.map((doubt) => notice(`No pass: ${doubt.message}.`)),
    process.warnings.map(notice),
    drawLargestHolders(process),
    process.devices.map((device) => drawDevice(device, process, causes)),
    leftOut(process, "devices", "device"),
    leftOut(process, "shares", "finding"),
    leftOut(process, "snapshots", "snapshot"),
    drawGrowth(process),
    process.peaks?.map((peak) => (peak.isFirst ? html("p", { class: "part note" }, `The peak on ${peak.device} is `, html("a", { href: "#peak" }, "above"), ".") : drawPeak(peak))),
    drawResident(process),
    drawLiveAtEnd(process),
  ];
}

// Radio buttons, so that the arrow keys walk the list.
function drawChooser(processes, choose) {
  const row = (process, index) => [
    html(
      "label",
      {},
      html("input", { type: "radio", name: "process", checked: index === 0, change: () => choose(process) }),
      " ",
      processName(process),
    ),
    process.host,
    html("code", { title: commandLine(process) }, commandLine(process)),
    number(process.steps),
    [verdictTag(process, process), !process.complete && " incomplete"],
  ];
  const columns = [["Process"], ["Host"], ["Command", "wide"], ["Steps", "amount"], ["Verdict"]];
  return html("div", { class: "card chooser", role: "radiogroup", "aria-label": "Process" }, table(columns, processes.map(row)));
}

function drawProcesses({ processes, totals }, causes) {
  const detail = html("div", { class: "card process" });
  const choose = (process) => refill(detail, drawProcess(process, causes));
  choose(processes[0]);
  return [
    processes.length > 1 && drawChooser(processes, choose),
    processes.length < totals.processes && omitted(processes.length, totals.processes, "process"),
    detail,
  ];
}

function omitted(shown, total, noun) {
  const words = `This file shows the ${number(shown)} most urgent of ${count(total, noun)}. `;
  return html("p", { class: "note omitted" }, words, html("code", {}, "--format json"), " has them all.");
}
