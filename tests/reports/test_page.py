import os
import re
import shutil
from pathlib import Path

import pytest

import toys
from biofw.cli import main

NAMES = ["<b>x</b>", "_$hidden^$", "=1+1 </script> 脸"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    methods = {
        name: {**toys.PIXELS, "aligner": {"similarity": {"size": [size, size], "scale": size / 2}}}
        for name, size in zip(NAMES, (3, 40, 12), strict=True)
    }
    for protocol in (toys.VERIFICATION, toys.ONE_SHOT):
        toys.run_all(methods, protocol=protocol, out=folder, cache=False, by=["pose"])
    assert main(["leaderboard", str(folder), "--html", str(folder / "page.html")]) == 0
    return folder


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        assert not os.environ.get("CI"), "CI must install chromium and chromium-driver"
        pytest.skip("chromium and chromedriver are not on the PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    for flag in [
        *flags.split(),
        "disable-component-update",
        "disable-sync",
        "disable-dev-shm-usage",
    ]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_the_page_sorts_shows_its_plots_and_logs_no_error(out, browser):
    browser.get((out / "page.html").as_uri())
    table = browser.find_element("tag name", "table")
    headings = {each.text: each for each in table.find_elements("css selector", "thead th")}

    def column(title):
        at = list(headings).index(title) + 1
        return [cell.text for cell in table.find_elements("css selector", f"td:nth-child({at})")]

    assert sorted(column("method")) == sorted(NAMES)
    headings["template"].click()
    assert column("template") == ["36 B", "576 B", "6.4 kB"]
    headings["template"].click()
    assert column("method") == [NAMES[1], NAMES[2], NAMES[0]]
    widths = browser.execute_script("return [...document.images].map((each) => each.naturalWidth)")
    assert len(widths) == 11 and all(widths)
    assert browser.get_log("browser") == []


def test_the_page_loads_nothing_and_shows_nobody(out):
    page = (out / "page.html").read_text()
    assert all(
        address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert "image/jpeg" not in page and "<b>x" not in page
    assert "similarity" in page


def test_on_request_it_shows_the_highest_non_mated_score_first(tmp_path, cli):
    result = toys.run(toys.PIXELS, protocol=toys.ONE_SHOT, out="out")
    assert cli("leaderboard", "out", "--html", "page.html", "--pictures")[0] == 0
    samples, outcome = result.experiment.samples, result.outcomes[0]
    _, probe, reference = max(
        (score, samples[i].id, samples[j].id)
        for i, row in zip(outcome.fold.test.probes, outcome.scores, strict=True)
        for j, score in zip(outcome.fold.test.gallery, row, strict=True)
        if samples[i].subject != samples[j].subject
    )
    assert re.findall(r'alt="([^"]*)" src="data:image/jpeg', Path("page.html").read_text())[:2] == [
        probe,
        reference,
    ]


def test_the_same_plots_save_in_three_formats_with_names_as_typed(out, cli):
    identification = next(
        f
        for f in out.glob("toy/*/manifest.json")
        if "rank1" in f.read_text() and NAMES[1] in f.read_text()
    )
    assert cli("leaderboard", identification.parent, "--plots", "plots")[0] == 0
    for suffix, start in {"pdf": b"%PDF", "png": b"\x89PNG", "svg": b"<?xml"}.items():
        files = sorted(Path("plots").glob(f"*.{suffix}"))
        kinds = [file.stem.rpartition("-")[2] for file in files]
        assert kinds == ["cmc", "det", "roc", "scores"]
        assert all(file.read_bytes().startswith(start) for file in files)
    assert f">{NAMES[1]}</text>" in next(Path("plots").glob("*cmc.svg")).read_text()
