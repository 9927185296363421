"""benchmarks/results_page.py, on the committed page and on a small one."""

import importlib
import json
import re
from pathlib import Path

import pytest
import yaml

import biofw

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE = """{% set it = protocol("small") %}
{% for method in it.methods %}
{{ method }}: {{ it.ours(method) }} [{{ it.published(method) }}]
{% endfor %}
{{ it.p("raw", "reduced") }}
"""


def small(dimension=3, subjects=12, folds=2, **more):
    face = {"aligner": {"crop": {"size": [16, 16]}}, "descriptor": "pixels", "comparator": "cosine"}
    return {
        "name": "small",
        "dataset": {"synthetic-faces": {"subjects": subjects, "images": 3}},
        "protocol": {"verification": {"supervision": "identities", "folds": folds}},
        "methods": {
            "raw": {**face, "published": {"accuracy": 0.615, "source": "A paper"}},
            "reduced": {**face, "transform": {"pca": {"dimension": dimension}}},
        },
        **more,
    }


def run(out, methods=(), protocol=None, **options):
    return biofw.run(protocol or small(), methods, out=out, jobs=1, cache=False, **options)


def printed(result):
    summary = result.metrics["accuracy"]
    return f"{100 * summary.mean:.2f} ± {100 * summary.sem:.2f}"


def edit(file, change):
    content = json.loads(file.read_text(encoding="utf-8"))
    change(content)
    file.write_text(json.dumps(content), encoding="utf-8")


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("results_page")


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    return run(tmp_path_factory.mktemp("both"))


@pytest.fixture
def write(script, tmp_path, monkeypatch, capsys):
    """Run the command in a small project, and return its status, its page and its complaints."""
    for name in ("TEMPLATE", "PAGE", "RECORD"):
        monkeypatch.setattr(script, name, tmp_path / name)
    for name in ("PROTOCOLS", "ROOT"):
        monkeypatch.setattr(script, name, tmp_path)

    def write(*arguments, protocol=None, template=TEMPLATE):
        script.TEMPLATE.write_text(template, encoding="utf-8")
        (tmp_path / "small.yaml").write_text(yaml.safe_dump(protocol or small()))
        status = script.main([str(each) for each in arguments])
        page = script.PAGE.read_text(encoding="utf-8") if script.PAGE.exists() else None
        return status, page, capsys.readouterr().err

    return write


def folders(results):
    return [each.folder for each in results.results]


def test_the_committed_page_is_what_the_command_writes(script):
    record = script.Record(script.RECORD)
    page, protocols = script.render(record)
    assert [fault for each in protocols for fault in each.faults] == []
    assert page == script.PAGE.read_text(encoding="utf-8"), "run benchmarks/results_page.py"
    assert record.text() == script.RECORD.read_text(encoding="utf-8")


def test_each_row_of_figures_in_the_readme_is_one_recorded_result(script):
    record = script.Record(script.RECORD)
    listed = {each.name: each.listed for each in script.render(record)[1]}
    summary = re.compile(r"\d+\.\d+ ± \d+\.\d+")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    rows = [row for row in readme.splitlines() if row.startswith("|") and summary.search(row)]
    assert rows
    for row in rows:
        cells = [cell.strip("` ") for cell in row.split("|")]
        found = [
            name.split("/", 1)
            for name, entry in record.results.items()
            if name.split("/", 1)[1] in cells
            and set(summary.findall(row)) <= set(entry["figures"].values())
        ]
        assert found, row
        # A headline row ends with the published figure, and a leaderboard's with a size.
        if theirs := re.fullmatch(r"(?:about )?([\d.]+)", cells[-2]):
            published = [listed[protocol][method].published for protocol, method in found]
            figures = [figure for each in published for figure in each.values()]
            assert pytest.approx(float(theirs[1]) / 100) in figures, row


def test_figures_come_from_the_results_and_stay_without_them(write, both):
    assert write() == (0, "raw: no result [61.5]\nreduced: no result []\nnot tested\n", "")
    p = biofw.compare(both["raw"], both["reduced"]).differences["accuracy"].p
    assert p >= 0.001
    page = (
        f"raw: {printed(both['raw'])} [61.5]\nreduced: {printed(both['reduced'])} []\np = {p:.3f}\n"
    )
    assert write(*folders(both)) == (0, page, "")
    assert write() == (0, page, "")
    assert write(both["raw"].folder) == (0, page, "")


def test_a_changed_method_loses_its_figure_and_its_test_until_it_is_run(write, both, tmp_path):
    before = write(*folders(both))
    status, page, errors = write(protocol=small(dimension=2))
    assert status == 1 and "Left out the recorded small/reduced" in errors
    assert page == f"raw: {printed(both['raw'])} [61.5]\nreduced: no result []\nnot tested\n"
    assert write() == before

    new = run(tmp_path / "new", "reduced", small(dimension=2))["reduced"]
    status, page, errors = write(new.folder, protocol=small(dimension=2))
    assert status == 1 and "needs the result folders of raw and reduced" in errors
    assert page == f"raw: {printed(both['raw'])} [61.5]\nreduced: {printed(new)} []\nnot tested\n"
    status, page, _ = write(new.folder, both["raw"].folder, protocol=small(dimension=2))
    assert status == 0 and "p = " in page


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"seed": 1}, "its seed is 1"),
        ({"protocol": small(dimension=2)}, "its method's settings"),
        ({"protocol": small(subjects=10)}, "its 'dataset'"),
        ({"protocol": small(folds=3)}, "its 'protocol'"),
        ({"methods": {"mine": small()["methods"]["reduced"]}}, "lists no such method"),
    ],
)
def test_another_experiment_is_refused(write, both, tmp_path, options, why):
    page = write(*folders(both))[1]
    run(tmp_path / "other", **{"methods": "reduced", **options})
    status, after, errors = write(tmp_path / "other")
    assert (status, after) == (1, page) and why in errors


def test_other_conditions_are_refused(write, tmp_path):
    samples = biofw.create("dataset", "synthetic-faces", subjects=12).read(tmp_path).samples
    one, other = (
        small(conditions={"group": {"few": {"subject": samples[at].subject}}}) for at in (0, -1)
    )
    result = run(tmp_path / "one", "raw", one)["raw"]
    assert "its conditions" in write(result.folder, protocol=other)[2]
    assert printed(result) in write(result.folder, protocol=one)[1]
    assert "its conditions" in write(protocol=other)[2]


def test_a_parameter_that_came_later_counts_as_its_default(write, both, script):
    before = write(*folders(both))

    def make_older(record):
        del record["results"]["small/reduced"]["settings"]["transform"][0]["pca"]["whiten"]

    edit(script.RECORD, make_older)
    assert write() == before


def test_figures_of_different_data_are_never_mixed(write, both, script):
    write(both["raw"].folder)
    edit(script.RECORD, lambda record: record["results"]["small/raw"].update(fingerprint="other"))
    status, page, errors = write(both["reduced"].folder)
    assert status == 1 and "different samples or folds" in errors and "reduced: no result" in page
    status, page, _ = write(both["reduced"].folder, "--forget", "small")
    assert status == 0 and "raw: no result" in page and printed(both["reduced"]) in page


def test_two_runs_that_disagree_are_both_refused(write, both, tmp_path):
    twin = run(tmp_path / "twin", "reduced", small(dimension=1))["reduced"]
    edit(twin.folder / "manifest.json", lambda it: it.update(settings=both["reduced"].settings))
    status, page, errors = write(twin.folder, both["reduced"].folder)
    assert status == 1 and "their figures differ" in errors and "reduced: no result" in page


@pytest.mark.parametrize(("dimension", "status"), [(3, 0), (2, 1)])
def test_an_example_is_checked_against_its_method_file(write, both, tmp_path, dimension, status):
    method = {"format": 1, "name": "reduced", **small(dimension)["methods"]["reduced"]}
    (tmp_path / "method.yaml").write_text(yaml.safe_dump(method))
    template = '{{ protocol("small", examples=["method.yaml"]).ours("reduced") }}'
    protocol = small(methods={"raw": small()["methods"]["raw"]})
    found = write(both["reduced"].folder, protocol=protocol, template=template)
    assert found[:2] == (status, "no result" if status else printed(both["reduced"]))


@pytest.mark.parametrize("cell", ['ours("rae")', 'ours("raw", "acuracy")'])
def test_a_slip_in_the_template_writes_nothing(write, both, script, cell):
    status, page, errors = write(*folders(both), template=f'{{{{ protocol("small").{cell} }}}}')
    assert (status, page, script.RECORD.exists()) == (2, None, False) and "Did you mean" in errors
