from pathlib import Path

import pytest

import biofw
import toys
from biofw import InputError
from biofw.settings.bundled import bundled_protocols
from biofw.settings.protocol_file import read_protocol

HEAD = "dataset: orl\nprotocol: {identification: {enrol: 1}}\nmethods:\n  m:\n"


def read(text, choices=()):
    Path("p.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    file = read_protocol("p.yaml")
    return file, file.methods(choices)


def settings(*lines):
    return read(HEAD + "".join(f"    {line}\n" for line in lines))[1][0].recipe.written()


@pytest.mark.parametrize("name", bundled_protocols())
def test_every_bundled_protocol_is_valid(name):
    file = read_protocol(name)
    assert file.name == name
    assert file.description
    assert "--features" in file.description or file.methods(())


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("beta: 1e-3", 0.001),
        ("beta: .5", 0.5),
        ("beta: '2.5'", 2.5),
        ("steps: 010", 10),
        ("steps: 1e2", 100),
        ("steps: 1_000", 1000),
        ("kernel: null", None),
    ],
)
def test_numbers_mean_what_a_person_means(typed, expected):
    written = settings(f"comparator: {{pcca: {{{typed}}}}}")
    assert written["comparator"]["pcca"][typed.partition(":")[0]] == expected


@pytest.mark.parametrize(("typed", "expected"), [("no", False), ("Yes", True), ("TRUE", True)])
def test_yes_and_no_are_booleans_where_one_is_asked_for(typed, expected):
    written = settings(f"transform: {{pca: {{whiten: {typed}}}}}")
    assert written["transform"][0]["pca"]["whiten"] is expected


def test_names_stay_as_typed():
    file, methods = read(
        "name: 1.10\ndataset: orl\nprotocol: {identification: {gallery: {subject: [007, no], "
        "image: 010}}}\nmethods: {no: {comparator: cosine}, 010: {comparator: cosine}}"
    )
    assert file.name == "1.10"
    assert file.protocol.build().gallery == {"subject": ["007", "no"], "image": ["010"]}
    assert [method.name for method in methods] == ["no", "010"]


def test_one_value_stands_for_a_list_of_one():
    assert settings("descriptor: {sift: {sizes: 16}}") == settings(
        "descriptor: [{sift: {sizes: [16]}}]"
    )


def test_anchors_and_merges_share_settings():
    text = HEAD.replace("m:", "m: &m") + "    descriptor: lbp\n    comparator: cosine\n"
    first, second = read(text + "  n: {<<: *m, comparator: euclidean}")[1]
    assert second.recipe.written() == {**first.recipe.written(), "comparator": {"euclidean": {}}}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("---\n# é\n\n" + text.replace("\n", "  \n\n")).encode(),
    ],
)
def test_a_file_as_editors_save_it_gives_the_clean_files_settings(saved):
    methods = read(saved(HEAD + "    comparator: pcca\n"))[1]
    assert methods[0].recipe.written() == settings("comparator: pcca")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["comparator: pca"],
            "line 5: 'pca' is not among the comparators: it belongs under 'transform'",
        ),
        (["comparator: pccaa"], "line 5: no comparator is named 'pccaa'. Did you mean 'pcca'"),
        (["comparator:", "  pcca:", "    dimensions: 4"], "line 7: .*Did you mean 'dimension'"),
        (["comparator:", "  pcca:", "    kernel: chi"], "line 7: .*Did you mean 'chi2'"),
        (["comparator:", "  pcca:", "  beta: 4"], "line 5: .*Indent the parameters"),
        (["comparator: {pcca: {beta:4}}"], "line 5: .*Put a space after the colon"),
        (
            ["comparator: {pcca: {beta: many}}"],
            "line 5: 'beta'.*should be a valid number, not 'many'",
        ),
        (["comparator: {pcca: {beta: true}}"], "'beta'.*should be a number, not true"),
        (["comparator: {pcca: {beta: nan}}"], "'beta'.*finite"),
        (["comparator: {pcca: {beta: -1}}"], "'beta'.*should be greater than 0, not -1"),
        (["comparator: {pcca: {beta: }}"], "'beta'.*not nothing"),
        (["comparator: {pcca: {steps: 2.5}}"], "'steps'.*integer"),
        (["comparator: {pcca: 40}"], "should be a mapping"),
        (["comparator: [cosine, euclidean]"], "line 5: give one comparator"),
        (
            ["descriptor:", "  sift:", "    sizes:", "    - 16", "    - big"],
            "line 9: 'sizes'.*'big'",
        ),
        (["aligner: {crop: {size: 64}}"], "line 5: 'size'.*list"),
        (
            ["comparator: cosine", "comparator: pcca"],
            r"line 6: 'comparator' is repeated \(first on line 5",
        ),
        (["transforms: sqrt"], "line 5: .*Did you mean 'transform'"),
        (["published: {rank1: 88.5}"], "line 5: the published rank1 is a fraction"),
        (["published: {rank: 0.5}"], "line 5: .*Did you mean 'rank"),
        (["comparator: !!python/object/apply:os.getcwd []"], "line 5: the tag .* is not allowed"),
        (["comparator: {pcca: {beta: 3}"], "line 6: this is not valid YAML.*line 5"),
        (["comparator:\tcosine", "\tx: 1"], "line 5: .*tab"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_fix(lines, message):
    with pytest.raises(InputError, match=f"^p.yaml, .*{message}"):
        settings(*lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("[1]", "should be a mapping"),
        ("dataset: orl", "needs the setting 'protocol'"),
        ("format: 2\nnovelty: 1", "not format 2. Upgrade"),
        ("name: caf\xe9".encode("latin-1"), "not UTF-8"),
        ("name:\xa0a\ndataset: orl", "line 2: .* no-break spaces"),
        ("name: a\x1bb", "control character U.001B"),
        ('name: "C:\\Uffffffff"', "escape .* too large"),
        ('name: "\\ud800"', "line 1: an escape gives U.D800"),
        ('"a\\0": 1', "an escape gives U.0000"),
        ("protocol: verification\ndataset: {folders: {path: " + "a" * 300 + "}}", "does not exist"),
        (HEAD.replace("m:", "'': {}"), "line 4: a method's name"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_file_that_is_no_protocol_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("mine.yaml", "comparator: cosine", "mine"),
        ("mine.yaml", "name: other\ncomparator: cosine", "other"),
        ("mine.yaml", "entry:\n  comparator: cosine", "entry"),
        ("folder/method.yaml", "format: 1\ncomparator: cosine", "folder"),
    ],
)
def test_a_method_may_have_a_file_of_its_own(file, text, name):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text)
    (method,) = read(HEAD, [file])[1]
    assert (method.name, method.recipe.written()["comparator"]) == (name, {"cosine": {}})


def test_a_missing_plugin_costs_only_the_method_that_names_it():
    text = HEAD + "    comparator: absent\n  n: {comparator: cosine}"
    assert [method.name for method in read(text, ["n"])[1]] == ["n"]


def test_two_methods_may_not_share_a_name():
    Path("m.yaml").write_text("comparator: cosine")
    with pytest.raises(InputError, match="two methods are named 'm'"):
        read(HEAD, ["m", "m.yaml"])


def test_create_builds_nested_components_and_checks_parameters():
    assert biofw.create("comparator", "pcca", kernel={"rbf-chi2": {"alpha": 2}}).kernel.alpha == 2
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        biofw.create("kernel", "rbf-chi2", alfa=2)


@pytest.mark.parametrize(("key", "written"), [(Path, "Path"), (3, "3")])
def test_a_key_that_is_no_text_names_no_component(key, written):
    with pytest.raises(InputError, match=f"the key {written} names no comparator"):
        toys.run({"comparator": {key: {}}})
