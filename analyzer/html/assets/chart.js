// Live bytes of one device over the run. Each finding's share hangs from the line, so what lies below the bands is
// what the program would use without them. Above it are the peak, and for the host resident memory and its limit.

const CHART = { width: 1000, height: 280, left: 76, right: 16, top: 22, bottom: 40 };
const [STEP, SECONDS, BYTES] = [0, 1, 2];
const NEAR_LIMIT = 2; // a limit further above the rest than this factor would flatten it

// Round values that cover low to high.
function ticks(low, high, wanted, smallest) {
  const rough = Math.max((high - low) / wanted, smallest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => power * factor >= rough * 0.999);
  const first = Math.floor(low / gap);
  const last = Math.max(Math.ceil(high / gap), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * gap);
}

// Between two points of the timeline; null outside it.
function bytesAt(timeline, axis, x) {
  const index = timeline.findIndex((point) => point[axis] >= x);
  if (index < 0) return null;
  const [before, after] = [timeline[index - 1], timeline[index]];
  if (after[axis] === x) return after[BYTES];
  if (!before) return null;
  return before[BYTES] + ((after[BYTES] - before[BYTES]) * (x - before[axis])) / (after[axis] - before[axis]);
}

function stackBands(points, shares) {
  let ceiling = points.map((point) => point[BYTES]);
  return shares.map((share) => {
    // A finding may count the steps of another loop than its device does, but they share the time.
    const values = points.map((point) => bytesAt(share.timeline, SECONDS, point[SECONDS]));
    const top = ceiling;
    ceiling = top.map((bytes, index) => Math.max(0, bytes - (values[index] ?? 0)));
    return { ...share, values, top, bottom: ceiling };
  });
}

// Those that are known, as {kind, bytes}.
function levelsOf(device, process) {
  const peak = process.peaks?.find((each) => each.device === device);
  const limit = device === "cpu" && process.resident?.limit_bytes;
  return [peak && { kind: "peak", ...peak }, limit && { kind: "limit", bytes: limit }].filter(Boolean);
}

function highestOfAll({ points, resident, levels }) {
  const [peak, limit] = ["peak", "limit"].map((kind) => levels.find((level) => level.kind === kind)?.bytes ?? 0);
  const used = Math.max(peak, ...[...points, ...resident].map((point) => point[BYTES]));
  return limit < NEAR_LIMIT * used ? Math.max(limit, used) : used;
}

// An axis that is not from zero closes in on the live bytes.
function makeScales(data, fromZero) {
  const { points, axis, bands } = data;
  const highest = fromZero ? highestOfAll(data) : Math.max(...points.map((point) => point[BYTES]));
  const lowest = fromZero ? 0 : Math.min(...(bands.at(-1)?.bottom ?? points.map((point) => point[BYTES])));
  const { unit, unit_bytes: scale } = scaleOf(highest);
  const yTicks = ticks(lowest / scale, highest / scale, 4, scale > 1 ? 0.01 : 1);
  const [first, last] = [points[0][axis], points.at(-1)[axis]];
  const xTicks = ticks(first, last, 10, axis === STEP ? 1 : 0.01).filter((tick) => tick >= first && tick <= last);
  const [width, height] = [CHART.width - CHART.left - CHART.right, CHART.height - CHART.top - CHART.bottom];
  return {
    x: (value) => CHART.left + (width * (value - first)) / (last - first || 1),
    y: (bytes) => CHART.top + height * (1 - (bytes / scale - yTicks[0]) / (yTicks.at(-1) - yTicks[0])),
    shows: (bytes) => bytes >= yTicks[0] * scale && bytes <= yTicks.at(-1) * scale,
    xTicks,
    yTicks: yTicks.map((tick) => [tick * scale, `${number(tick)} ${unit}`]),
  };
}

function drawGrid(yTicks, y) {
  return yTicks.map(([bytes, label]) => [
    svg("line", { class: "grid", x1: CHART.left, x2: CHART.width - CHART.right, y1: y(bytes), y2: y(bytes) }),
    svg("text", { x: CHART.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, label),
  ]);
}

// The attributes of a picture whose cursor the keys move.
function sliderOf(label, positions, moveBy) {
  function keydown(event) {
    const move = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    moveBy(move);
  }
  return { tabindex: 0, role: "slider", "aria-label": label, "aria-valuemin": 0, "aria-valuemax": positions - 1, keydown };
}

function drawAxes(axis, { x, y, xTicks, yTicks }) {
  const floor = CHART.height - CHART.bottom;
  return [
    drawGrid(yTicks, y),
    xTicks.map((tick) => svg("text", { x: x(tick), y: floor + 17, "text-anchor": "middle" }, number(tick))),
    svg("text", { x: CHART.width / 2, y: floor + 35, "text-anchor": "middle" }, axis === STEP ? "step" : "seconds"),
  ];
}

function drawSeries({ points, axis, bands }, { x, y }) {
  const trail = (values) => values.map((bytes, index) => `${x(points[index][axis])},${y(bytes)}`);
  const total = trail(points.map((point) => point[BYTES]));
  const floor = [points.at(-1), points[0]].map((point) => `${x(point[axis])},${CHART.height - CHART.bottom}`);
  const rest = bands.length ? trail(bands.at(-1).bottom) : total;
  return [
    svg("polygon", { class: "rest", points: [...rest, ...floor].join(" ") }),
    bands.map(({ colour, top, bottom }) =>
      svg("polygon", { class: `band ${colour}`, points: [...trail(top), ...trail(bottom).reverse()].join(" ") }),
    ),
    svg("polyline", { class: "total", points: total.join(" ") }),
  ];
}

const withinRun = (points, axis, x) => Math.min(Math.max(x, points[0][axis]), points.at(-1)[axis]);

function drawLevels({ points, axis, resident, levels }, { x, y, shows }) {
  const at = (point) => `${x(withinRun(points, axis, point[axis]))},${y(point[BYTES])}`;
  // The samples seldom catch a peak within a step, so it rises from their line.
  const below = (point) => bytesAt(points, axis, withinRun(points, axis, point[axis]));
  return [
    resident.length > 0 && resident.every((point) => shows(point[BYTES])) && svg("polyline", { class: "level resident", points: resident.map(at).join(" ") }),
    levels.filter(({ bytes }) => shows(bytes)).map(({ kind, bytes, step, seconds }) => [
      svg("line", { class: `level ${kind}`, x1: CHART.left, x2: CHART.width - CHART.right, y1: y(bytes), y2: y(bytes) }),
      kind === "peak" && svg("path", { class: "stem", d: `M${at([step, seconds, bytes])}V${y(below([step, seconds]))}` }),
      kind === "peak" && svg("path", { class: "summit", d: `M${at([step, seconds, bytes])}l-5,-9h10Z` }),
    ]),
  ];
}

// Several readings may fall in one step; the highest speaks for it.
function highestAtEach(timeline, axis) {
  const highest = new Map();
  for (const point of timeline) if (!(highest.get(point[axis])?.[BYTES] > point[BYTES])) highest.set(point[axis], point);
  return [...highest.values()];
}

function snapshotWords({ reason, label }) {
  return `snapshot ${label == null ? wordsFor("snapshot", reason) : `"${label}"`}`;
}

// Each goes with the nearest point, where the cursor can read it. One taken after the last step stands at the end.
function placeSnapshots(points, axis, snapshots) {
  return snapshots.map((snapshot) => {
    const at = withinRun(points, axis, axis === STEP ? snapshot.step : snapshot.seconds);
    return { at, index: nearest(points, (point) => point[axis], at), words: snapshotWords(snapshot) };
  });
}

function nearest(points, position, target) {
  const distances = points.map((point) => Math.abs(position(point) - target));
  return distances.indexOf(Math.min(...distances));
}

function drawMarks({ marks }, { x }) {
  return marks.map(({ at, words }) =>
    svg(
      "g",
      { class: "snapshot", transform: `translate(${x(at)},10)` },
      svg("title", {}, words),
      svg("line", { y1: 0, y2: CHART.height - CHART.bottom - 10 }),
      svg("path", { d: "M0,-5 5,0 0,5 -5,0Z" }),
    ),
  );
}

function reading({ points, axis, bands, marks, resident }, index) {
  const point = points[index];
  const inMemory = bytesAt(resident, axis, point[axis]);
  return [
    `${axis === STEP ? `Step ${number(point[STEP])}, ` : ""}${number(point[SECONDS])} s: ${size(point[BYTES])} live`,
    ...(inMemory == null ? [] : [`${size(inMemory)} resident`]),
    ...bands.filter((band) => band.values[index] != null).map((band) => `${band.title} ${size(band.values[index])}`),
    ...new Set(marks.filter((mark) => mark.index === index).map((mark) => mark.words)),
  ].join(" · ");
}

function drawLegend({ bands, marks, resident, levels }) {
  const name = (band) => (band.anchor ? html("a", { href: "#" + band.anchor }, band.title) : band.title);
  return html(
    "ul",
    { class: "legend" },
    html("li", {}, html("i", { class: "stroke" }), "live bytes, sampled"),
    resident.length > 0 && html("li", {}, html("i", { class: "stroke resident" }), "resident"),
    levels.map(({ kind, bytes }) => html("li", {}, html("i", { class: `stroke ${kind}` }), `${kind} ${size(bytes)}`)),
    bands.map((band) => html("li", {}, html("i", { class: `swatch ${band.colour}` }), name(band))),
    marks.length > 0 && html("li", {}, html("i", { class: "swatch diamond" }), "snapshot"),
  );
}

// Shares have a title, colour, anchor and timeline.
function drawChart(device, shares, process) {
  const points = device.timeline;
  if (points.length < 2) return html("p", { class: "note" }, "Too few samples to draw.");
  const axis = points.at(-1)[STEP] > points[0][STEP] ? STEP : SECONDS;
  const data = {
    points,
    axis,
    bands: stackBands(points, shares),
    marks: placeSnapshots(points, axis, process.snapshots),
    resident: highestAtEach((device.device === "cpu" && process.resident?.timeline) || [], axis),
    levels: levelsOf(device.device, process),
  };

  // A leak that is small beside the rest would be a hairline on an axis from zero.
  const shared = Math.max(...points.map((point, index) => point[BYTES] - (data.bands.at(-1)?.bottom[index] ?? point[BYTES])));
  const isThin = shares.some((share) => share.kind === "leaks") && shared > 0 && shared < 0.15 * Math.max(...points.map((point) => point[BYTES]));
  const fromZero = html("input", { type: "checkbox", checked: !isThin, change: () => draw() });
  const cursor = svg("circle", { class: "cursor", r: 4.5 });
  const readout = html("p", { class: "readout", "aria-hidden": "true" });
  const picture = svg("svg", {
    viewBox: `0 0 ${CHART.width} ${CHART.height}`,
    ...sliderOf(`Live bytes on ${device.device}`, points.length, (move) => moveTo(index + move)),
    pointermove: onPointer,
  });
  let index = points.length - 1;
  let scales;

  function moveTo(target) {
    index = Math.min(Math.max(target, 0), points.length - 1);
    const words = reading(data, index);
    fill(cursor, { cx: scales.x(points[index][axis]), cy: scales.y(points[index][BYTES]) }, []);
    fill(picture, { "aria-valuenow": index, "aria-valuetext": words }, []);
    refill(readout, words);
  }

  function onPointer(event) {
    const box = picture.getBoundingClientRect();
    moveTo(nearest(points, (point) => scales.x(point[axis]), ((event.clientX - box.left) * CHART.width) / box.width));
  }

  function draw() {
    scales = makeScales(data, fromZero.checked);
    refill(picture, drawAxes(axis, scales), drawSeries(data, scales), drawLevels(data, scales), drawMarks(data, scales), cursor);
    moveTo(index);
  }

  draw();
  return html(
    "div",
    { class: "chart" },
    html("div", { class: "row" }, drawLegend(data), html("label", {}, fromZero, " Axis from zero")),
    html("div", { class: "canvas" }, picture),
    readout,
  );
}
