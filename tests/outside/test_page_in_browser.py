"""The page and the mail in Chromium, at a phone's width, from local files."""

import html
import json
import os
import re
import subprocess

from support.projects import BREAKS_ADD, DOCS_ONLY
from support.tools import need

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# The page's own policy lets no other script in, so this works it from outside.
DRIVER = """<iframe src="page.html" width="360"></iframe><iframe src="mail.html" width="360"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, fields = page.forms[0].elements;
  const choose = (name, value) => {
    fields[name].value = value;
    fields[name].dispatchEvent(new Event("input", {bubbles: true}));
    return [...page.querySelectorAll("tbody tr")].filter((row) => row.offsetHeight).map((row) => row.id);
  };
  const filtered = [["words", "SUBTRACT fail"], ["words", "#1"], ["party", "contributor"], ["words", ""], ["party", ""]]
    .map((choice) => choose(...choice));
  page.querySelectorAll("details").forEach((each) => each.open = true);
  const widths = [0, 1].map((n) => frames[n].document.documentElement.scrollWidth);
  const images = [0, 1].map((n) => frames[n].document.images.length);
  document.querySelector("pre").textContent = JSON.stringify({filtered, widths, images});
};
</script>"""


def test_the_table_filters_and_nothing_overflows_a_phone(bench, github):
    chromium = need("chromium")
    github.open_pull("<img src=x> " + "Unbroken" * 25, DOCS_ONLY)
    github.open_pull("Subtract", BREAKS_ADD)
    bench.drain()
    archive = bench.run("report-daily")["archive"]
    os.replace(archive.removesuffix("md") + "html", bench.folder / "mail.html")
    bench.prj("status", "--html", bench.folder / "page.html")
    (bench.folder / "driver.html").write_text(DRIVER)

    argv = [chromium, *FLAGS.split(), f"--user-data-dir={bench.folder / 'profile'}"]
    argv += ["--no-sandbox"] if os.geteuid() == 0 else []
    done = subprocess.run([*argv, (bench.folder / "driver.html").as_uri()], capture_output=True, text=True, timeout=120)
    seen = json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", done.stdout)[1]))
    assert seen["filtered"] == [["pr-2"], ["pr-1"], [], ["pr-2"], ["pr-1", "pr-2"]]
    assert max(seen["widths"]) <= 360 and seen["images"] == [0, 0]
