
// Each file with a cost or advice in it, with those beside its lines.
class Source {
  constructor(kernel, details) {
    Object.assign(this, { kernel, sources: details.sources, rows: [] });
    const noted = [...kernel.lines, ...kernel.advice, ...details.lines, ...details.buffers].map((each) => each.file);
    this.files = [...new Set(noted)].filter((file) => Object.hasOwn(this.sources, file));
    this.buttons = this.files.map((file) => html("button", { title: file, click: () => this.open(file) }, file.split("/").at(-1)));
    this.view = html("div", { class: "source" }, "The source was not found, or the kernel was compiled without -g.");
    this.node = card("Source", "The share of the kernel's time for which a line keeps a pipe busy.", this.buttons, this.view);
    if (this.files.length) this.open(this.files[0]);
  }

  open(file) {
    this.file = file;
    this.buttons.forEach((button, i) => button.setAttribute("aria-pressed", this.files[i] === file));
    const byLine = (list) => Map.groupBy(list.filter((each) => each.file === file), (each) => each.line);
    const [costs, advice] = [byLine(this.kernel.lines), byLine(this.kernel.advice)];
    const table = html("table");
    this.rows = this.sources[file].map((text, i) => {
      const own = costs.get(i + 1) ?? [], heat = Math.min(Math.max(0, ...own.map((cost) => cost.share)), 1);
      const labels = own.map((cost) => html("span", { style: `color: var(--${cost.pipe})` },
        ` ${cost.is_wait ? "wait" : cost.pipe}${cost.is_assumed ? "~" : ""} ${percent(cost.share)}`));
      const row = html("tr", own.length ? { style: `background: rgba(var(--heat), ${0.05 + 0.35 * heat})` } : {},
        html("td", { class: "number" }, labels), html("td", { class: "number faint" }, i + 1), html("td", {}, text));
      table.append(row, ...(advice.get(i + 1) ?? []).map((each) =>
        html("tr", { class: "note" }, html("td", { colspan: 2 }), html("td", {}, `${each.kind}: ${each.advice}`))));
      return row;
    });
    this.view.replaceChildren(table);
    const costliest = this.rows[[...costs.keys()][0] - 1];
    if (costliest) requestAnimationFrame(() => this.view.querySelector(".chosen") || (this.view.scrollTop = costliest.offsetTop - 120));
  }

  choose({ file, line }) {
    if (!this.files.includes(file)) return;
    if (file !== this.file) this.open(file);
    this.view.querySelector(".chosen")?.classList.remove("chosen");
    this.rows[line - 1]?.classList.add("chosen");
    this.rows[line - 1]?.scrollIntoView({ block: "center" });
  }
}
