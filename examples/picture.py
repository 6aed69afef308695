"""Redraw docs/plan.png from the drone example. Run it as `python examples/picture.py`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
SENSORPLAN = Path(sys.executable).with_name("sensorplan")
WIDTH, HEIGHT = 1040, 745
CHROMIUM = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]

with tempfile.TemporaryDirectory() as folder:
    view = ["--hide-scrollbars", f"--window-size={WIDTH},{HEIGHT + 200}", "--user-data-dir=profile"]
    for command in (
        [SENSORPLAN, "plan", ROOT / "examples/drone/network.yaml"],
        [SENSORPLAN, "show", "plan.json", "--html", "plan.html"],
        [*CHROMIUM, *view, "--screenshot=page.png", Path(folder, "plan.html").as_uri()],
    ):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    page = Image.open(Path(folder, "page.png")).convert("RGB").crop((0, 0, WIDTH, HEIGHT))
    page.quantize(256).save(ROOT / "docs/plan.png", optimize=True)
