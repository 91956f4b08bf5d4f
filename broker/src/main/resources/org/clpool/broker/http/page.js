// Shows /status.json and /history.json. Names come from users, so they enter the page only as text nodes.
"use strict";

const REFRESH_MS = 2000;
const byId = (id) => document.getElementById(id);
let timer;
let past;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= 1024; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

const age = (since) => duration((Date.now() - Date.parse(since)) / 1000);

function duration(seconds) {
  const s = Math.max(0, Math.floor(seconds));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m${s % 60}s`;
  return `${Math.floor(s / 3600)}h${Math.floor(s / 60) % 60}m`;
}

function memory(device) {
  const meter = element("meter");
  meter.max = device.memory_bytes;
  meter.value = device.memory_used_bytes;
  return element("span", "", `${size(device.memory_used_bytes)} of ${size(device.memory_bytes)}`, meter);
}

const state = (word) => element("span", word, word);
const some = (ids) => ids.slice(0, 4).join(" ") + (ids.length > 4 ? ` +${ids.length - 4}` : "");
const TRAFFIC = [
  ["In", (row) => size(row.traffic.received_bytes), "number"],
  ["Out", (row) => size(row.traffic.sent_bytes), "number"],
  ["Between nodes", (row) => size(row.traffic.peer_received_bytes), "number"],
  ["Launches", (row) => row.traffic.launches.toLocaleString("en"), "number"],
];

const percent = (part) => `${Math.round(100 * part)}%`;
const ACTIVITY = [
  ["Busy", (row) => percent(row.activity.busy_now), "number"],
  ["Waiting", (row) => percent(row.activity.waiting_now), "number"],
  ["Swapped", (row) => size(row.activity.swapped_bytes), "number"],
];

// For each table: a column's heading, its cell, and its class.
const COLUMNS = {
  nodes: [
    ["Node", (node) => node.name],
    ["State", (node) => state(node.state)],
    ["Address", (node) => node.address],
    ["Labels", (node) => Object.entries(node.labels).map((label) => label.join("=")).join(" ")],
    ["Devices", (node) => node.devices, "number"],
    ["Sessions", (node) => node.sessions, "number"],
    ...TRAFFIC,
  ],
  devices: [
    ["Device", (device) => device.id],
    ["State", (device) => state(device.state)],
    ["Type", (device) => device.type],
    ["Name", (device) => device.name],
    ["Vendor", (device) => device.vendor],
    ["Jobs", (device) => device.jobs, "number"],
    ["Memory", memory, "number"],
    ...ACTIVITY,
  ],
  tenants: [
    ["Tenant", (tenant) => tenant.name],
    ["Priority", (tenant) => tenant.priority],
    ["Weight", (tenant) => tenant.weight, "number"],
    ["Jobs", (tenant) => tenant.jobs, "number"],
    ["Device time", (tenant) => duration(tenant.activity.busy_seconds), "number"],
    ["Time waited", (tenant) => duration(tenant.activity.waiting_seconds), "number"],
    ...ACTIVITY,
  ],
  jobs: [
    ["Job", (job) => job.id],
    ["Tenant", (job) => job.tenant],
    ["Program", (job) => job.program],
    ["Lease", (job) => state(job.exclusive ? "exclusive" : "shared")],
    ["Devices", (job) => some(job.devices)],
    ["Age", (job) => age(job.started), "number"],
    ["Sessions", (job) => job.sessions, "number"],
    ["Memory", (job) => size(job.memory_used_bytes), "number"],
    ...TRAFFIC.filter(([heading]) => heading !== "Between nodes"),
    ...ACTIVITY,
  ],
  moves: [
    ["Job", (move) => move.job],
    ["State", (move) => state(move.state)],
    ["From", (move) => some(move.from)],
    ["To", (move) => some(move.to)],
    ["Age", (move) => age(move.started), "number"],
    ["Took", (move) => `${move.duration_ms} ms`, "number"],
    ["Cause", (move) => move.cause],
    ["Why it failed", (move) => move.reason ?? ""],
  ],
};

function fill(name, rows) {
  const columns = COLUMNS[name];
  const table = byId(name);
  table.replaceChildren(element("tr", "", ...columns.map(([heading, , kind]) => element("th", kind, heading))));
  for (const row of rows) {
    const cells = columns.map(([, content, kind]) => element("td", kind, content(row)));
    for (const cell of cells) cell.title = cell.textContent;
    table.append(element("tr", "", ...cells));
  }
  if (rows.length === 0) {
    const none = element("td", "empty", `No ${name}.`);
    none.colSpan = columns.length;
    table.append(element("tr", "", none));
  }
}

function show(pool) {
  const present = pool.devices.filter((device) => device.state !== "down");
  const summary = {
    "Nodes up": `${pool.nodes.filter((node) => node.state !== "down").length} of ${pool.nodes.length}`,
    "Devices free": `${present.filter((device) => device.state === "free").length} of ${present.length}`,
    "Jobs running": pool.jobs.length,
    "Jobs waiting": pool.waiting_jobs,
    "Memory in use": size(present.reduce((sum, device) => sum + device.memory_used_bytes, 0)),
  };
  byId("summary").replaceChildren(
    ...Object.entries(summary).map(([term, value]) => element("div", "", element("dt", "", term), element("dd", "", value))),
  );
  const warnings = pool.nodes.flatMap((node) => node.warnings.map((warning) => `${node.name}: ${warning}`));
  if (!pool.data_links_encrypted) warnings.unshift("Data links are not encrypted.");
  byId("warnings").replaceChildren(...warnings.map((warning) => element("li", "", warning)));
  for (const name of Object.keys(COLUMNS)) fill(name, pool[name]);
}

function showPast() {
  const { figures, legend } = charts(past, byId("by").value);
  byId("charts").replaceChildren(...figures);
  byId("legend").replaceChildren(...legend);
}

function notify(text, failed) {
  byId("notice").textContent = text;
  byId("notice").className = failed ? "failed" : "";
  byId("pool").className = failed ? "stale" : "";
}

function askForToken(why) {
  sessionStorage.removeItem("token");
  byId("pool").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
  notify(why, true);
}

async function refresh() {
  clearTimeout(timer);
  const token = sessionStorage.getItem("token");
  if (!token) return askForToken("");
  if (!/^[\w.]+$/.test(token)) return askForToken("That is not a token.");
  try {
    const answers = [];
    for (const path of ["status.json", "history.json"]) {
      const response = await fetch(path, {
        headers: { Authorization: `Bearer ${token}` },
        signal: AbortSignal.timeout(10000),
      });
      if (response.status === 401) return askForToken("That is not a valid admin token.");
      if (!response.ok) throw new Error(await response.text());
      answers.push(await response.json());
    }
    show(answers[0]);
    past = answers[1];
    showPast();
    byId("login").hidden = true;
    byId("pool").hidden = false;
    notify(`Updated ${new Date().toLocaleTimeString()}`, false);
  } catch (error) {
    notify(`No news from the broker (${error.message}). Trying again.`, true);
  }
  timer = setTimeout(refresh, REFRESH_MS);
}

byId("by").addEventListener("change", showPast);

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  refresh();
});

// A browser never sends the part after "#", and it is taken out of the address bar at once.
if (location.hash.startsWith("#token=")) {
  sessionStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}
refresh();
