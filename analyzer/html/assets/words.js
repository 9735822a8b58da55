// The report's values in words, most of which come with its data. A value that has none is shown as it is.

const VIEW = JSON.parse(document.getElementById("data").textContent);

const wordsFor = (field, value) => VIEW.vocabulary[field][value] ?? value;

// How a reference's line is drawn, unless it is plain.
const EDGE_LINES = { hook: "hook", ctx_attribute: "saved", saved_tensor: "saved", grad: "graph", grad_fn: "graph", next_node: "graph" };

const EDGE_STYLES = { plain: "reference", graph: "autograd graph", saved: "saved for backward", hook: "hook" };

const number = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 2 });

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

const scaleOf = (bytes) => VIEW.sizes.find((scale) => Math.abs(bytes) < scale.below) ?? VIEW.sizes.at(-1);

// A tie goes to the even digit, as it does in printf.
function size(bytes) {
  const { unit_bytes, decimals, unit } = scaleOf(bytes);
  const format = { minimumFractionDigits: decimals, maximumFractionDigits: decimals, roundingMode: "halfEven" };
  return `${(bytes / unit_bytes).toLocaleString("en-US", format)} ${unit}`;
}

const processName = ({ pid, rank }) => (rank == null ? `pid ${pid}` : `rank ${rank}, pid ${pid}`);

function commandLine({ command, command_total }) {
  const words = (command ?? []).map((word, index) => (index ? word : word.split("/").pop()));
  return words.join(" ") + (command_total ? " …" : "");
}
