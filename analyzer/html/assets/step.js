// The step that has the peak, as a stack of roles or holders. Hatching is what nothing will read again.

const STEP_CHART = { ...CHART, height: 330, top: 40, bottom: 12 };
const LEAST_BAND = 0.005; // of the peak; smaller ones are put together

// From the bottom up: what lasts comes first, so that what changes has a flat floor.
const ROLE_COLOURS = {
  imports: "tone-grey", python: "tone-slate", native: "tone-stone", outside_pytorch: "tone-stone", private_pools: "tone-slate",
  parameters: "tone-0", optimizer_state: "tone-1", communication: "tone-7", other_tensors: "tone-6", leaks: "series-0",
  model_cache: "tone-8", gradients: "tone-2", saved_for_backward: "tone-3", activations: "tone-4", temporaries: "tone-5",
};
const HOLDER_COLOURS = 9;
let hatchings = 0;

function groupBands({ bands, moments, peak }, byHolder) {
  const order = Object.keys(ROLE_COLOURS);
  const total = bands.reduce((sum, band) => sum + band.bytes[peak], 0);
  const groups = new Map();
  let named = 0;
  for (const band of [...bands].sort((a, b) => order.indexOf(a.role) - order.indexOf(b.role))) {
    const holder = byHolder && band.holder;
    const alike = byHolder ? [band] : bands.filter((other) => other.role === band.role);
    const isSmall = alike.every(({ bytes }) => Math.max(...bytes) < LEAST_BAND * total);
    const key = isSmall ? "rest" : holder ? `${band.role} ${holder}` : band.role;
    if (!groups.has(key)) {
      const isGrey = /grey|slate|stone/.test(ROLE_COLOURS[band.role]);
      groups.set(key, {
        name: isSmall ? "the rest" : wordsFor("role", band.role),
        holder: !isSmall && holder,
        colour: isSmall ? "neutral" : byHolder && !isGrey ? `tone-${named++ % HOLDER_COLOURS}` : (ROLE_COLOURS[band.role] ?? "neutral"),
        bytes: moments.map(() => 0),
        dead: moments.map(() => 0),
      });
    }
    band.bytes.forEach((bytes, index) => (groups.get(key).bytes[index] += bytes));
    band.dead_bytes.forEach((bytes, index) => (groups.get(key).dead[index] += bytes));
  }
  let floor = moments.map(() => 0);
  return [...groups.values()].map((group) => ({ ...group, bottom: floor, top: (floor = floor.map((bytes, index) => bytes + group.bytes[index])) }));
}

// Runs of moments, as {phase, from, to}. Work of no phase goes with what came before it.
function stretchesOf(moments) {
  const stretches = [];
  moments.forEach(({ phase }, index) => {
    const last = stretches.at(-1);
    if (last && (phase === last.phase || phase === "other")) last.to = index + 1;
    else stretches.push({ phase, from: index, to: index + 1 });
  });
  return stretches;
}

function drawPhaseMarks(moments, x) {
  const CHARACTER = 7;
  return stretchesOf(moments).map(({ phase, from, to }, index) =>
    svg(
      "g",
      { class: "phase" },
      svg("title", {}, phase),
      svg("rect", { x: x(from) + 0.5, width: Math.max(x(to) - x(from) - 1, 0.5), y: 2, height: 20, rx: 3 }),
      index > 0 && svg("line", { x1: x(from), x2: x(from), y1: 22, y2: STEP_CHART.height - STEP_CHART.bottom }),
      x(to) - x(from) > CHARACTER * phase.length && svg("text", { x: (x(from) + x(to)) / 2, y: 16, "text-anchor": "middle" }, phase),
    ),
  );
}

function drawLayers(groups, { x, y }, hatching) {
  const stairs = (values) => values.flatMap((bytes, index) => [index, index + 1].map((at) => `${x(at).toFixed(1)},${y(bytes).toFixed(1)}`));
  const area = (top, bottom) => [...stairs(top), ...stairs(bottom).reverse()].join(" ");
  return groups.map(({ name, colour, top, bottom, dead }) => [
    svg("polygon", { class: `layer ${colour}`, points: area(top, bottom) }, svg("title", {}, name)),
    dead.some(Boolean) && svg("polygon", { class: "dead", fill: `url(#${hatching})`, points: area(top, top.map((bytes, index) => bytes - dead[index])) }),
  ]);
}

function momentWords({ phase, operator, file, line }, total, dead) {
  const where = [phase !== "other" && phase, operator, file && `${file}:${line}`].filter(Boolean).join(", ");
  return [`${size(total)} live`, dead > 0 && `${size(dead)} of it dead`, where].filter(Boolean).join(" · ");
}

function drawStep(peak) {
  const { timeline } = peak;
  if (!timeline || timeline.moments_total || timeline.moments.length < 2) return null;
  const { moments } = timeline;
  const { width, height, left, right, top, bottom } = STEP_CHART;
  let groups = groupBands(timeline, false);
  const totals = groups.at(-1).top;
  const { unit, unit_bytes: scale } = scaleOf(Math.max(...totals));
  const yTicks = ticks(0, Math.max(...totals) / scale, 6, scale > 1 ? 0.01 : 1);
  const x = (index) => left + ((width - left - right) * index) / moments.length;
  const y = (bytes) => top + (height - top - bottom) * (1 - bytes / scale / yTicks.at(-1));
  const hatching = `hatching-${hatchings++}`;
  const stack = svg("g");
  const cursor = svg("line", { class: "rule", y1: top, y2: height - bottom });
  const legend = html("ul", { class: "legend" });
  const readout = html("p", { class: "readout", "aria-hidden": "true" });
  const summit = x(timeline.peak + 0.5);
  const picture = svg(
    "svg",
    { ...sliderOf(`The step with the peak on ${peak.device}`, moments.length, (move) => moveTo(index + move)), viewBox: `0 0 ${width} ${height}`, pointermove: onPointer, pointerleave: () => moveTo(timeline.peak) },
    svg("pattern", { id: hatching, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" }, svg("rect", { class: "hatch", width: 2.5, height: 6 })),
    drawGrid(yTicks.map((tick) => [tick * scale, `${number(tick)} ${unit}`]), y),
    stack,
    drawPhaseMarks(moments, x),
    cursor,
    svg("path", { class: "summit", d: `M${summit},${y(totals[timeline.peak])}l-5,-9h10Z` }),
    svg("text", { class: "label", x: summit + (summit > width / 2 ? -9 : 9), y: y(totals[timeline.peak]) - 4, "text-anchor": summit > width / 2 ? "end" : "start" }, `peak ${size(peak.bytes)}`),
  );
  let index = timeline.peak;

  function moveTo(target) {
    index = Math.min(Math.max(target, 0), moments.length - 1);
    const words = momentWords(moments[index], totals[index], groups.reduce((sum, group) => sum + group.dead[index], 0));
    const entry = ({ name, holder, colour, bytes }) =>
      html("li", {}, html("i", { class: `swatch ${colour}` }), holder ? [holderLabel(holder), ` (${name})`] : name, " ", html("b", {}, size(bytes[index])));
    fill(cursor, { x1: x(index + 0.5), x2: x(index + 0.5) }, []);
    fill(picture, { "aria-valuenow": index, "aria-valuetext": words }, []);
    refill(readout, words);
    refill(legend, groups.map(entry).reverse(), groups.some(({ dead }) => dead.some(Boolean)) && html("li", {}, html("i", { class: "swatch hatched" }), "dead: never read again"));
  }

  function onPointer(event) {
    const box = picture.getBoundingClientRect();
    moveTo(Math.floor((((event.clientX - box.left) * width) / box.width - left) / (x(1) - x(0))));
  }

  function draw(byHolder) {
    groups = groupBands(timeline, byHolder);
    refill(stack, drawLayers(groups, { x, y }, hatching));
    moveTo(index);
  }

  const choice = (name, byHolder) =>
    html("label", {}, html("input", { type: "radio", name: hatching, checked: !byHolder, change: () => draw(byHolder) }), ` ${name} `);
  draw(false);
  return html(
    "div",
    { class: "step" },
    html(
      "div",
      { class: "row" },
      html("h4", {}, "Around the peak", html("span", {}, "one allocation after another")),
      html("div", { role: "radiogroup", "aria-label": "Colours" }, choice("By role", false), choice("By holder", true)),
    ),
    html("div", { class: "canvas" }, picture),
    readout,
    legend,
  );
}
