
const LANE_HEIGHT = 20, LABEL_WIDTH = 150, AXIS_HEIGHT = 22, LEAST_CYCLES = 16;

// A lane is one pipe of one core, with its spans in order of time.
function lanesOf(details, pipes) {
  const lanes = new Map();
  for (let i = 0; i < details.spans.length; i += 6) {
    const [core, pipe, line, start, end, busy] = details.spans.slice(i, i + 6);
    const key = core * pipes.length + pipe;
    if (!lanes.has(key)) lanes.set(key, { key, core, pipe: pipes[pipe], spans: [] });
    lanes.get(key).spans.push({ line: details.lines[line], start, end, busy });
  }
  return [...lanes.values()].sort((a, b) => a.key - b.key);
}

function firstEndingAfter(spans, cycle) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle].end > cycle) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Timeline {
  constructor(kernel, details, pipes, chooseLine) {
    Object.assign(this, { kernel, details, lanes: lanesOf(details, pipes), from: 0, to: kernel.estimated_cycles });
    this.axis = html("canvas");
    this.canvas = html("canvas", { id: "timeline", tabindex: 0, role: "img", "aria-label": "The timeline" });
    // The canvas holds only the lanes in view, since all of them could pass its limit of size.
    this.canvas.style.cssText = "position: sticky; top: 0";
    const extent = html("div", { style: `height: ${this.lanes.length * LANE_HEIGHT}px` }, this.canvas);
    this.scroller = html("div", { class: "lanes", scroll: () => this.draw() }, extent);
    const button = (text, click) => html("button", { click }, text);
    const buttons = html("div", {}, button("Zoom in", () => this.zoom(0.5, 0)), button("Zoom out", () => this.zoom(2, 0)),
                         button("Whole kernel", () => this.show(0, kernel.estimated_cycles)));
    this.node = card("Timeline", "Ctrl and the wheel, or W and S, zoom. Drag to move. Click an instruction for its line.",
                     buttons, this.axis, this.scroller);
    this.listen(chooseLine);
    new ResizeObserver(() => this.draw()).observe(this.scroller);
  }

  get width() { return Math.max(this.canvas.clientWidth - LABEL_WIDTH, 1); }
  x(cycle) { return LABEL_WIDTH + ((cycle - this.from) / (this.to - this.from)) * this.width; }
  fractionAt(event) { return Math.max(0, (event.offsetX - LABEL_WIDTH) / this.width); }
  time(cycles) { return timeText(cycles / this.kernel.chip.clock_mhz); }

  show(from, length) {
    const all = this.kernel.estimated_cycles;
    length = Math.min(Math.max(length, LEAST_CYCLES), all);
    this.from = Math.min(Math.max(from, 0), all - length);
    this.to = this.from + length;
    this.draw();
  }
  zoom(factor, fraction) {
    const length = this.to - this.from, wanted = Math.max(length * factor, LEAST_CYCLES);
    this.show(this.from + fraction * (length - wanted), wanted);
  }
  move(fraction) { this.show(this.from + fraction * (this.to - this.from), this.to - this.from); }

  spanAt(event) {
    const lane = this.lanes[Math.floor((event.offsetY + this.scroller.scrollTop) / LANE_HEIGHT)];
    const cycle = this.from + this.fractionAt(event) * (this.to - this.from);
    const span = lane?.spans[firstEndingAfter(lane.spans, cycle)];
    return event.offsetX >= LABEL_WIDTH && span?.start <= cycle ? span : undefined;
  }
  describe({ line, start, end, busy }) {
    const when = `${(end - start).toLocaleString("en")} cycles from ${this.time(start)}`;
    if (!line) return `A run of instructions, busy for ${percent(busy / (end - start))} of ${when}`;
    return `${line.name}: ${when}\n${line.place}\n${line.text}`;
  }

  listen(chooseLine) {
    let dragged = 0, last = 0;
    fill(this.canvas, {
      wheel: (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(Math.exp(Math.max(-1, Math.min(1, event.deltaY / 200))), this.fractionAt(event));
      },
      pointerdown: (event) => ([dragged, last] = [0, event.clientX]),
      pointermove: (event) => {
        if (event.buttons) {
          dragged += Math.abs(last - event.clientX);
          this.move((last - event.clientX) / this.width);
          last = event.clientX;
        }
        const span = this.spanAt(event);
        showTip(event, span && this.describe(span));
      },
      pointerleave: (event) => showTip(event),
      click: (event) => dragged < 4 && this.spanAt(event)?.line && chooseLine(this.spanAt(event).line),
      keydown: ({ key }) => {
        if (key === "w" || key === "s") this.zoom(key === "w" ? 0.7 : 1 / 0.7, 0.5);
        if (key === "a" || key === "d") this.move(key === "a" ? -0.2 : 0.2);
      },
    }, []);
  }

  contextOf(canvas, height) {
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(context, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
  }

  draw() {
    this.canvas.dataset.cycles = Math.round(this.to - this.from);
    this.drawAxis();
    const { scrollTop, clientHeight } = this.scroller;
    const context = this.contextOf(this.canvas, clientHeight);
    const end = Math.min(this.lanes.length, (scrollTop + clientHeight) / LANE_HEIGHT);
    for (let i = Math.floor(scrollTop / LANE_HEIGHT); i < end; ++i) this.drawLane(context, i, i * LANE_HEIGHT - scrollTop);
  }

  drawAxis() {
    const context = this.contextOf(this.axis, AXIS_HEIGHT), clock = this.kernel.chip.clock_mhz;
    const least = ((this.to - this.from) / clock) * (110 / this.width), power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
    const [unit, size] = step >= 100 ? ["ms", 1e3] : ["µs", 1];
    context.fillStyle = colour("faint");
    for (let tick = Math.ceil(this.from / clock / step); tick * step * clock <= this.to; ++tick) {
      const x = this.x(tick * step * clock);
      context.fillRect(x, AXIS_HEIGHT - 14, 1, 14);
      context.fillText(`${Number(((tick * step) / size).toPrecision(10))} ${unit}`, x + 4, AXIS_HEIGHT - 9);
    }
  }

  drawLane(context, index, top) {
    const { core, pipe, spans } = this.lanes[index], middle = top + LANE_HEIGHT / 2, own = colour(pipe);
    if (this.lanes[index - 1]?.core !== core) {
      context.fillStyle = colour("rule");
      context.fillRect(0, top, this.canvas.clientWidth, 1);
      context.fillStyle = colour("ink");
      context.fillText(this.details.cores[core], 0, middle);
    }
    context.fillStyle = own;
    context.fillText(pipe, LABEL_WIDTH - 44, middle);
    // What is narrower than a pixel adds to that pixel's shade.
    const shades = new Float32Array(Math.ceil(this.width) + 1);
    for (let i = firstEndingAfter(spans, this.from); i < spans.length && spans[i].start < this.to; ++i) {
      const { line, start, end, busy } = spans[i];
      const left = Math.max(this.x(start), LABEL_WIDTH), width = this.x(Math.min(end, this.to)) - left;
      const shade = line && !busy ? 0.25 : busy / Math.max(end - start, 1);
      if (!line || width < 3) {
        for (let x = left - LABEL_WIDTH, right = x + width; x < right; x = Math.floor(x) + 1) {
          shades[Math.floor(x)] += shade * (Math.min(right, Math.floor(x) + 1) - x);
        }
        continue;
      }
      Object.assign(context, { fillStyle: own, globalAlpha: Math.min(shade, 1) }).fillRect(left, top + 3, width - 0.75, LANE_HEIGHT - 5);
      const label = `${line.name}${line.line ? ` :${line.line}` : ""}`;
      Object.assign(context, { fillStyle: busy ? "#fff" : colour("ink"), globalAlpha: 1 });
      if (width > 24 && width > context.measureText(label).width + 8) context.fillText(label, left + 4, middle + 1);
    }
    context.fillStyle = own;
    shades.forEach((shade, x) => {
      context.globalAlpha = Math.min(shade, 1);
      if (shade) context.fillRect(LABEL_WIDTH + x, top + 3, 1, LANE_HEIGHT - 5);
    });
    context.globalAlpha = 1;
  }
}
