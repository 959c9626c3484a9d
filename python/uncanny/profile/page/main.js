
const profile = JSON.parse(document.getElementById("data").textContent);

function overview(kernel) {
  const { chip, launches } = kernel;
  const bar = (label, share, colourName) => [html("span", {}, label),
    html("div", { class: "bar" }, html("div", { style: `width: ${percent(Math.min(share, 1))}; background: var(--${colourName})` })),
    html("span", { class: "number" }, percent(share))];
  const borrowed = chip.is_calibrated ? "" : ", with the 910B's costs";
  const slowest = launches.count > 1 ? `, in the slowest of ${launches.count.toLocaleString("en")} launches` : "";
  return card(kernel.name, `An estimate for ${chip.name} at ${chip.clock_mhz} MHz${borrowed}, not a measurement.`,
    html("div", {}, html("span", { class: "figure" }, timeText(kernel.estimated_us)),
      `${kernel.estimated_cycles.toLocaleString("en")} cycles on ${kernel.blocks} block${kernel.blocks === 1 ? "" : "s"}${slowest}`),
    html("div", {}, `Bound by ${kernel.bound.text}.`),
    html("div", { class: "shares" },
      Object.entries(kernel.pipes).map(([kind, shares]) => Object.entries(shares).map(([pipe, share]) => bar(`${kind} ${pipe}`, share, pipe))),
      Object.entries(kernel.bandwidth).map(([name, share]) => bar(`${name} bandwidth`, share, "faint"))));
}

function adviceList(kernel, chooseLine) {
  const items = kernel.advice.map((each) => html("li", {},
    html("a", { click: () => chooseLine(each), title: each.place, href: "#", role: "button" }, shortPlace(each)), " ",
    html("b", {}, each.kind), `: ${each.advice} `, html("span", { class: "faint" }, `${percent(each.share)} of the time`)));
  return card("Advice", "", items.length ? html("ul", { class: "lanes" }, items) : html("p", { class: "faint" }, "None."));
}

function showKernel(index) {
  const [kernel, details] = [profile.kernels[index], profile.details[index]];
  [...document.getElementById("kernels").children].forEach((button, i) => button.setAttribute("aria-pressed", i === index));
  const source = details && new Source(kernel, details), chooseLine = (line) => source?.choose(line);
  const row = (...cards) => html("div", { class: "row" }, cards);
  document.getElementById("kernel").replaceChildren(html("div", {},
    row(overview(kernel), adviceList(kernel, chooseLine)),
    details && new Timeline(kernel, details, profile.pipes, chooseLine).node,
    row(roofline(kernel.roofline), details && memoryMap(kernel, details, chooseLine)),
    source?.node));
}

function hostTable() {
  const kinds = { call: "call", operator: "aclnn operator", kernel: "kernel on this host" };
  const rows = profile.host.map((row) => html("tr", {}, html("td", { class: "number" }, timeText(row.measured_us)),
    html("td", { class: "number" }, `${row.count.toLocaleString("en")} ×`), html("td", {}, row.name), html("td", { class: "faint" }, kinds[row.activity])));
  return card("Host", "Measured on the machine that ran the program. These are not estimates of a card.",
    html("div", { class: "lanes" }, html("table", {}, rows)));
}

// The links of the advice go to a line, and not to the top of the page.
document.addEventListener("click", (event) => event.target.closest("a") && event.preventDefault());
document.getElementById("kernels").append(...profile.kernels.map((kernel, i) =>
  html("button", { click: () => showKernel(i) }, `${kernel.name} · ${timeText(kernel.estimated_us)}`)));
if (profile.kernels.length) showKernel(0);
else document.getElementById("kernel").append(card("No Ascend C kernel was estimated", ""));
if (profile.host.length) document.getElementById("host").append(hostTable());
