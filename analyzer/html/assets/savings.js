// The changes that would lower a peak, and the section that puts the tightest peak first.

function changePlace(change) {
  return [placeLabel(change), change.called_from && [html("span", { class: "place" }, ", from "), placeLabel(change.called_from)]];
}

// Those with a figure, then those that help only with others, then the leads.
function changesOf({ savings = [], together = [], leads = [] }) {
  const all = [...savings, ...together.flatMap((plan) => plan.changes), ...leads];
  return [...new Map(all.map((change) => [JSON.stringify(change), change]))];
}

function drawSavings(peak) {
  const changes = changesOf(peak);
  const numberOf = (change) => changes.findIndex(([key]) => key === JSON.stringify(change)) + 1;
  const figure = ({ bytes }) => (bytes == null ? "no figure" : bytes < peak.bytes / 100 ? "not alone" : html("b", {}, size(bytes)));
  const row = ([, change], index) => [
    `${index + 1}.`,
    figure(change),
    [
      html("div", {}, prose(change.advice)),
      changePlace(change),
      change.holder && !change.advice.includes(change.holder) && html("span", { class: "place" }, " · ", holderLabel(change.holder)),
    ],
    html("span", { class: `verdict ${change.keeps_results ? "steady" : "neutral"}` }, change.keeps_results ? "same results" : "may change results"),
  ];
  const plan = ({ bytes, keeps_results: same, changes: steps }) => {
    const numbers = new Intl.ListFormat("en-GB").format(steps.map((change) => String(numberOf(change))));
    return html("p", { class: "together" }, `Together, ${numbers} save `, html("b", {}, size(bytes)), ` (${Math.round((100 * bytes) / peak.bytes)}%)${same ? ", with the same results" : ""}.`);
  };
  const windows = peak.phases?.length > 0 && peak.windows;
  return [
    changes.length > 0 &&
      html("div", { class: "savings" }, table([["", "amount"], ["Saves alone", "amount"], ["Change"], ["", "amount"]], changes.map(row)), peak.together?.map(plan)),
    windows && !windows.have_peak && notice("The peak fell outside the work that was recorded event by event, so no change is priced."),
    windows && windows.have_peak && windows.cut_short > 0 && notice("Some work was too long to record to its end. A moment that was missed may limit a saving."),
  ];
}

function drawPhases({ phases = [], bytes: whole }) {
  const row = (phase) => [phase.name, meter(phase.bytes / whole, "neutral"), size(phase.bytes), placeLabel(phase)];
  const columns = [["Kind of work", "owner"], ["", "bar"], ["Its highest", "amount"], ["At"]];
  return phases.length > 1 && html("div", { class: "phases" }, table(columns, phases.slice(0, MOST_ROWS).map(row)));
}

function drawPeakHolders({ holders = [], bytes: whole }) {
  const row = ({ name, bytes, role }) => [holderLabel(name), meter(bytes / whole, "neutral"), size(bytes), wordsFor("role", role)];
  const columns = [["Holder", "owner"], ["", "bar"], ["Size", "amount"], ["Role"]];
  return holders.length > 0 && html("div", { class: "phases" }, table(columns, holders.slice(0, MOST_ROWS).map(row)));
}

// As {process, peak}, or undefined. A GPU runs out before the host does.
function tightestPeak(processes) {
  const onGpu = ({ peak }) => Number(peak.device !== "cpu");
  return processes
    .flatMap((process) => (process.peaks ?? []).map((peak) => ({ process, peak })))
    .sort((a, b) => onGpu(b) - onGpu(a) || b.peak.bytes - a.peak.bytes)[0];
}
