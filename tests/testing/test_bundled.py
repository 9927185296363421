"""Every installed plugin passes `biofw plugin check`."""

import pytest

import tiny_onnx
import toys
from biofw import testing
from biofw.components.resolving import downloads_of
from biofw.registry import registry


def onnx_model(folder):
    tiny_onnx.save(folder / "tiny.onnx")
    return {"model": folder / "tiny.onnx", "preset": "imagenet"}


def frames_model(folder):
    tiny_onnx.save_pooling(folder / "tiny.onnx", ("n", "t", 80))
    return {"model": folder / "tiny.onnx"}


def images(folder):
    return {"path": toys.orl_folder(folder) / "orl"}


def manifest(folder):
    file = images(folder)["path"] / "manifest.csv"
    file.write_text("path,subject\ns1/1.pgm,a\ns1/2.pgm,a\ns2/1.pgm,b\n")
    return {"path": file}


def pair_list(folder):
    (folder / "pairs.txt").write_text("s1/1.pgm s1/2.pgm 1\ns1/1.pgm s2/1.pgm 0\n")
    return {"path": folder / "pairs.txt", "images": images(folder)["path"]}


FILES = {
    ("dataset", "pair-list"): pair_list,
    ("descriptor", "onnx"): onnx_model,
    ("transform", "onnx-frames"): frames_model,
    ("dataset", "folders"): images,
    ("dataset", "manifest"): manifest,
    ("dataset", "pattern"): lambda folder: {**images(folder), "pattern": "s{subject}/{image}"},
}
"""Parameters that name files, which a component cannot suggest for itself."""


@pytest.mark.parametrize(("kind", "name"), sorted(registry().installed))
def test_it_keeps_its_contract(kind, name, tmp_path, request):
    parameters = FILES[kind, name](tmp_path) if (kind, name) in FILES else {}
    reads_data = kind == "dataset" and not parameters and registry().load(kind, name).folder
    is_fetched = downloads_of(registry().load(kind, name))
    data = request.getfixturevalue("data") if reads_data or is_fetched else None
    assert testing.check(name, parameters, kind=kind, data=data).status == "passed"
