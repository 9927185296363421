"""A fitted method as plain values, with the rows that it keeps and the files that it names."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import (
    IMAGE_ANNOTATIONS,
    ROW_ANNOTATIONS,
    Annotation,
    Array,
    Audio,
    Component,
    InputError,
    Rows,
    Sample,
)
from biofw.components.held import Held
from biofw.components.state import TAG, Codec, State
from biofw.engine.graph.joined_rows import JoinedRows
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.engine.graph.modal_rows import ModalRows
from biofw.engine.methods.templates import Templates
from biofw.numerics.bundle import Bundle

MAX_FILE_BYTES = 2_000_000_000


class Contents(Codec):
    """`files` has the bytes of each named file, or of each file in a named folder, by path."""

    stores = (*Codec.stores, Rows, Templates, Bundle, Held)

    def __init__(
        self, files: Mapping[str, Array] | None = None, unpackaged: Iterable[Component] = ()
    ) -> None:
        super().__init__(unpackaged)
        self.files = dict(files or {})
        self._names: dict[Path, str] = {}
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def close(self) -> None:
        """Delete the files that were unpacked for the revived components."""
        if self._folder:
            self._folder.cleanup()

    def restore(self, component: Component, state: State) -> None:
        # Any other name would replace a parameter, unchecked.
        if not all(name.endswith("_") for learned in state for name in learned):
            raise ValueError("it sets what is not learned")
        super().restore(component, state)

    def _tagged(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Path):
            return {TAG: "file", "name": self._packed(value), "folder": value.is_dir()}
        if isinstance(value, Held):
            raise InputError(
                f"the method holds the Python object {', '.join(value.written)}"
                ", which could be saved only as a pickle, and a model has none. Export a network "
                "for the descriptor 'onnx'. In place of an estimator, use a component that "
                "`biofw list` shows, or write one with `biofw plugin new`."
            )
        if isinstance(value, Templates):
            inner = self.stored(value.inner)
            return {TAG: "templates", "inner": inner, "positions": value.positions}
        if isinstance(value, Bundle):
            return {TAG: "bundle", "parts": self.stored(value.parts)}
        if isinstance(value, ModalRows):
            value = value.only()
        if isinstance(value, JoinedRows):
            return {TAG: "joined", "parts": self.stored(value.parts), "order": value.order}
        if isinstance(value, LazyRows):
            return {TAG: "rows", **_stored_rows(value)}
        return super()._tagged(value)

    def _untagged(self, tag: str, entries: dict[str, Any]) -> Any:
        if tag == "file":
            path = _within(self._unpacked(), entries["name"])
            if entries["folder"]:
                path.mkdir(parents=True, exist_ok=True)
            return path
        if tag == "path":
            raise ValueError("it names a file that it does not hold")
        if tag == "templates":
            return Templates(self.revived(entries["inner"]), entries["positions"])
        if tag == "bundle":
            return Bundle(self.revived(entries["parts"]))
        if tag == "joined":
            return JoinedRows(self.revived(entries["parts"]), entries["order"])
        if tag == "rows":
            return _revived_rows(entries)
        return super()._untagged(tag, entries)

    def _packed(self, path: Path) -> str:
        """Take in a file or a folder once, under a name that gives away none of its parents."""
        if path in self._names:
            return self._names[path]
        name = self._names[path] = f"{len(self._names)}/{path.resolve().name}"
        inside = (each for each in path.rglob("*") if "__pycache__" not in each.parts)
        files, size = [], sum(content.nbytes for content in self.files.values())
        for file in filter(Path.is_file, inside) if path.is_dir() else [path]:
            files.append(file)
            if (size := size + file.stat().st_size) > MAX_FILE_BYTES:
                raise InputError(
                    f"a model holds a copy of each file that its method names, and {path} takes "
                    f"it past the limit of {MAX_FILE_BYTES:,} bytes. Name only what it reads."
                )
        for file in sorted(files):
            self.files[(name / file.relative_to(path)).as_posix()] = np.fromfile(file, np.uint8)
        return name

    def _unpacked(self) -> Path:
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="biofw-model-")
            for name, content in self.files.items():
                file = _within(Path(self._folder.name), name)
                file.parent.mkdir(parents=True, exist_ok=True)
                content.tofile(file)
            self.files = {}
        return Path(self._folder.name)


def _within(folder: Path, name: str) -> Path:
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"the file name '{name}' leads out of the model")
    return folder / name


def _stored_rows(rows: LazyRows) -> dict[str, Any]:
    if any(rows.failures):
        raise InputError(
            "the method keeps rows that failed, which cannot be stored. "
            "Leave out those in rows.failures."
        )
    granted = rows._node.annotations
    labels = {name: rows.annotation(name).tolist() for name in ROW_ANNOTATIONS if name in granted}
    if (form := rows._node.gives) == "features":
        features = rows.each(form) if rows._node.any_length else rows.features
        return {"labels": labels, "features": features}
    if form == "audio":
        return {"labels": labels, "audio": [(clip.samples, clip.rate) for clip in rows.each(form)]}
    if form == "bytes":
        return {"labels": labels, "bytes": rows.each(form)}
    images = [(image.pixels, image.box, image.landmarks) for image in rows.images]
    return {"labels": labels, "images": images}


def _revived_rows(stored: Mapping[str, Any]) -> Rows:
    form = next((name for name in ("features", "audio", "bytes") if name in stored), "images")
    rows, any_length = stored[form], False
    fields: list[dict[str, Any]]
    if form == "features":
        any_length = rows.dtype == object
        if len(rows) > rows.size or not (any_length or np.isfinite(rows).all()):
            raise ValueError("it holds rows that no fit would keep")
        fields = [{"features": features} for features in rows]
    elif form == "images":
        fields = [dict(zip(("pixels", "box", "landmarks"), image, strict=True)) for image in rows]
    else:
        fields = [{"content": Audio(*each) if form == "audio" else each} for each in rows]
    for name, values in stored["labels"].items():
        for each, value in zip(fields, values, strict=True):
            each[name] = value
    granted: tuple[Annotation, ...] = (*IMAGE_ANNOTATIONS, *stored["labels"])
    # Even empty rows need one sample, which says whether they are features or images.
    fields = fields or [{"features" if form == "features" else "pixels": np.zeros((1, 1))}]
    samples = [Sample("", "", **each) for each in fields]
    return LazyRows.in_memory(samples, granted, any_length=any_length)[: len(rows)]
