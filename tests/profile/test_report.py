"""The HTML report, in headless Chromium."""

import html
import json
import re
import shutil
from pathlib import Path

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

EXAMPLE = Path(__file__).parents[2] / "examples/add.asc"
MARKUP = '</script><script>document.title = "ran"</script><img src=x> <!--data--> a < b && 加法'

# Uses the page as a reader would, and leaves what it saw.
READER = """<script>
const seen = { errors };
const canvas = document.getElementById("timeline");
const press = (text) => [...document.querySelectorAll("button")].find((each) => each.textContent === text).click();
const chosen = () => document.querySelector(".chosen td:last-child")?.textContent;
if (canvas) {
  press("Whole kernel");
  const pixels = canvas.getContext("2d").getImageData(200, 0, canvas.width - 200, canvas.height).data;
  seen.painted = pixels.filter((value, i) => i % 4 === 3 && value > 128).length / (pixels.length / 4);
  seen.cycles = [canvas.dataset.cycles];
  const box = canvas.getBoundingClientRect(), place = { clientX: box.left + 400, clientY: box.top + 30 };
  press("Zoom in");
  seen.cycles.push(canvas.dataset.cycles);
  canvas.dispatchEvent(new WheelEvent("wheel", { ...place, deltaY: -200, ctrlKey: true }));
  seen.cycles.push(canvas.dataset.cycles);
  canvas.dispatchEvent(new PointerEvent("pointermove", place));
  seen.tip = document.getElementById("tip").textContent;
  canvas.dispatchEvent(new MouseEvent("click", place));
  seen.clicked = chosen();
  [...document.querySelectorAll("li")].find((each) => each.textContent.includes("small-copies"))?.firstChild.click();
  seen.advised = chosen();
}
seen.source = [...document.querySelectorAll(".source tr:not(.note) td:last-child")].map((cell) => cell.textContent);
seen.points = document.querySelectorAll("#roofline circle").length;
seen.buffers = document.querySelectorAll(".map rect[fill='var(--S)']").length;
Object.assign(seen, { title: document.title, images: document.images.length, text: document.body.innerText });
document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
</script>"""
WATCHER = '<script>const errors = []; addEventListener("error", (event) => errors.push(event.message));</script>'


def read_report(desk, *command):
    assert desk.profile("--html=report.html", "--", *command).returncode == 0
    page = (desk.folder / "report.html").read_text()
    assert not re.search(r"""(src|href)=["']?http|@import""", page)
    copy = desk.write("copy.html", page.replace("<body>", "<body>" + WATCHER).replace("</body>", READER + "</body>"))
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--window-size=1400,1000",
    ]
    dump = desk.must(CHROMIUM, *options, "--dump-dom", copy.as_uri(), TMPDIR="/tmp").stdout
    seen = json.loads(html.unescape(re.search("<output>(.*)</output>", dump, re.DOTALL)[1]))
    assert seen["errors"] == []
    return seen


def test_a_reader_finds_each_part(desk):
    seen = read_report(desk, desk.build(EXAMPLE))
    whole, half, less = map(int, seen["cycles"])
    assert (half, less) == pytest.approx((whole / 2, whole / 2 / 2.718), abs=1)
    assert seen["painted"] > 0.15
    assert seen["tip"].startswith("a copy: ")
    assert "DataCopyPad" in seen["clicked"]
    assert "DataCopyPad" in seen["advised"]
    assert (seen["points"], seen["buffers"]) == (2, 6)
    assert seen["source"] == EXAMPLE.read_text().split("\n")
    assert "not a measurement" in seen["text"]
    assert "aclrtMemcpy" in seen["text"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gbk", "\n")])
def test_source_stays_text(desk, encoding, newline):
    lines = [f"{line}  // {MARKUP}" if "DataCopyPad(" in line else line for line in EXAMPLE.read_text().split("\n")]
    source = desk.write("<b>加 法.asc", newline.join(lines).encode(encoding))
    seen = read_report(desk, desk.build(source))
    assert (seen["title"], seen["images"]) == ("Uncanny profile", 0)
    assert "<b>加 法.asc" in seen["text"]
    if encoding == "gbk":
        assert [line.split("&&")[0] for line in seen["source"]] == [line.split("&&")[0] for line in lines]
    else:
        assert seen["source"] == lines
        assert MARKUP in seen["tip"]


def test_a_profile_of_nothing(desk):
    assert "No Ascend C kernel" in read_report(desk, "true")["text"]
