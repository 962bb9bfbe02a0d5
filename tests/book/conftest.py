"""The built book, for the tests that read it."""

import functools
import http.server
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
SOURCE_PAGES = ["_modules/index", "_modules/allocation/textbook/adding_up"]
WIDTHS = {"desktop": 1280, "phone": 360}
SETTLE = """async () => {
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    for (const _ of 'ab') await new Promise(requestAnimationFrame);
}"""


def build_in(folder, builder):
    """Build a copy of the book from its stored outputs, which nbval checks separately."""
    for name in ("chapters", "data"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "_toc.yml", folder)
    config = (ROOT / "_config.yml").read_text()
    (folder / "_config.yml").write_text(config.replace("notebooks: force", 'notebooks: "off"'))
    command = [Path(sys.executable).with_name("jupyter-book"), "build", folder, "-W", "-n"]
    done = subprocess.run([*command, "--builder", builder], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def wait_for(path, seconds=900):
    deadline = time.monotonic() + seconds
    while not path.exists():
        assert time.monotonic() < deadline, f"No {path} after {seconds} seconds."
        time.sleep(0.2)


@pytest.fixture(scope="session")
def build(tmp_path_factory, worker_id):
    """Build once in a run: the first worker to ask does it, and any other waits."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def run(builder):
        folder = shared / builder
        try:
            folder.mkdir()
        except FileExistsError:
            wait_for(folder / "finished")
            assert (folder / "built").exists(), "The build failed in an earlier test."
        else:
            try:
                build_in(folder, builder)
                (folder / "built").touch()
            finally:
                (folder / "finished").touch()
        return folder / "_build"

    return run


@pytest.fixture(scope="session")
def site(build):
    return build("html") / "html"


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser(program):
    path = program("Chromium", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def address(browser, site):
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(QuietHandler, directory=site)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()


@pytest.fixture(params=WIDTHS)
def page(request, browser, address):
    """A page that fails its test on any error, and on any attempt to leave this machine."""
    page = browser.new_page(
        viewport={"width": WIDTHS[request.param], "height": 800},
        has_touch=request.param == "phone",
        base_url=address,
    )
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    page.route(
        re.compile(f"^(?!{re.escape(address)})"),  # A function would be called for every file.
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def settle(page):
    """Wait until the formulas are typeset, and the scripts that follow them have run."""
    return lambda: page.evaluate(SETTLE)


@pytest.fixture(params=PAGES + SOURCE_PAGES)
def each_page(request, page, settle):
    """Each page of the book in turn, with its formulas typeset."""
    page.goto(f"{request.param}.html")
    settle()
    return page
