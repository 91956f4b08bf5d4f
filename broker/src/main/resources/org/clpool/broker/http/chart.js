// Draws /history.json as stacked areas, with the helpers of page.js.
"use strict";

const BANDS = 7;
const PLOT = { left: 66, right: 392, top: 10, bottom: 130 };

// For each chart: its caption, its field, the least top of its scale, and how that is written.
const CHARTS = [
  ["Busy (100% is one device)", "busy", 1, (value) => percent(value)],
  ["Waiting for a turn (100% is one program)", "waiting", 1, (value) => percent(value)],
  ["Swapping", "swapped_bytes_per_second", 2 ** 21, (value) => `${size(value).replace(".0", "")}/s`],
];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The busiest get a band each, in the order of their names so that colours stay, and the rest share one.
function bands(rows) {
  const weight = (row) => [...row.busy, ...row.waiting].reduce((sum, value) => sum + value, 0);
  const busiest = rows.length <= BANDS ? rows : [...rows].sort((a, b) => weight(b) - weight(a)).slice(0, BANDS - 1);
  const rest = rows.filter((row) => !busiest.includes(row));
  const chosen = rows.filter((row) => busiest.includes(row));
  if (rest.length === 0) return chosen;
  const others = { name: `${rest.length} others` };
  for (const [, field] of CHARTS) {
    others[field] = rest[0][field].map((_, step) => rest.reduce((sum, row) => sum + row[field][step], 0));
  }
  return [...chosen, others];
}

function chart(rows, past, [caption, field, least, write]) {
  const floors = [new Array(past.steps).fill(0)];
  for (const row of rows) floors.push(floors.at(-1).map((below, step) => below + row[field][step]));
  let top = least;
  // A figure that is a hair above the scale does not halve the chart.
  while (top * 1.05 < Math.max(...floors.at(-1))) top *= 2;
  const x = (step) => PLOT.left + ((PLOT.right - PLOT.left) * step) / (past.steps - 1);
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / top;
  const edge = (values) => values.map((value, step) => `${x(step)},${y(value)}`);
  const drawing = shape("svg", { viewBox: "0 0 400 150", role: "img", "aria-label": caption });
  for (const value of [0, top / 2, top]) {
    drawing.append(
      shape("line", { x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
      shape("text", { x: PLOT.left - 6, y: y(value) + 4, "text-anchor": "end" }, write(value)),
    );
  }
  rows.forEach((row, band) => {
    const points = [...edge(floors[band + 1]), ...edge(floors[band]).reverse()].join(" ");
    drawing.append(shape("polygon", { class: `band${band}`, points }, shape("title", {}, row.name)));
  });
  drawing.append(
    shape("text", { x: PLOT.left, y: 146 }, `${(past.steps * past.step_seconds) / 60} min ago`),
    shape("text", { x: PLOT.right, y: 146, "text-anchor": "end" }, "now"),
  );
  return element("figure", "", element("figcaption", "", caption), drawing);
}

// `by` is tenants, devices or jobs.
function charts(past, by) {
  const rows = bands(past[by]);
  return {
    figures: CHARTS.map((kind) => chart(rows, past, kind)),
    legend: rows.map((row, band) => element("li", `band${band}`, row.name)),
  };
}
