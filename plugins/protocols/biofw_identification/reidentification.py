from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from biofw import api
from biofw.api import Array, Block, Fold, InputError, Listing
from biofw.data.selection import selected
from biofw.numerics.samples import Samples
from biofw.trials import OtherCameras
from biofw_identification.search import Search
from biofw_identification.selection import drawn_subjects, in_both, with_distractors, with_role

_RULE = "Set 'exclude_same_camera: false' to turn the same-camera rule off."


@dataclass
class Reidentification(Search):
    """Rank the gallery's images for each probe, as a search across cameras.

    The probes and the gallery are what `probes` and `gallery` select, or else the samples with
    those roles. Without either, the first camera gives the probes and the others the gallery.

    Args:
        exclude_same_camera: Leave out the gallery images with the probe's subject and camera.
        junk: Subjects whose images are left out altogether. With the readers of your own data,
            -1 is an error until this or the reader's own 'junk' is written in the file.
    """

    ranks: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 5, 10, 20)
    grants: tuple[api.Annotation, ...] = ("box", "camera")
    exclude_same_camera: bool = True
    junk: tuple[str, ...] = ("-1",)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.junk_subjects = self.junk
        self.probes_in_gallery = self.exclude_same_camera
        self.tallying = api.Tallying("searches")

    @property
    def metrics(self) -> list[str]:
        return [*super().metrics, "map", "map-trapezoid"]

    def split(self, listing: Listing) -> list[Fold]:
        samples = Samples.of(listing.samples)
        subjects, (names, cameras) = samples.codes("subject"), samples.coded("camera")
        lacking = ~samples.having("camera") & ~samples.distractors
        if self.exclude_same_camera and lacking.any():
            name, mixed = samples[int(np.argmax(lacking))].id, ", or its members have several"
            raise InputError(f"'{name}' has no camera{mixed * bool(listing.members)}. {_RULE}")
        if self.exclude_same_camera and len(names) == 1:
            raise InputError(f"every image is from one camera, so no probe has a mate. {_RULE}")
        people = ~samples.where("subject", self.junk) & ~samples.distractors
        train, probes, gallery = (role & people for role in self._roles(samples))
        rng, folds = np.random.RandomState(self.seed), []
        eligible = in_both(subjects[probes], subjects[gallery])
        for _ in range(self.trials):
            test = np.ones(len(samples), bool)
            learning = train
            if self.test_subjects is not None:
                test = drawn_subjects(subjects, eligible, self.test_subjects, rng)
                learning = ~test & (train if train.any() else people)
            block = Block(np.flatnonzero(probes & test), np.flatnonzero(gallery & test))
            self._check_mates(block, subjects, cameras)
            folds.append(with_distractors(samples, Fold(np.flatnonzero(learning), block)))
        return folds

    @property
    def counting_rule(self) -> api.Rule:
        return OtherCameras() if self.exclude_same_camera else api.Rule()

    def _roles(self, samples: Samples) -> tuple[Array, Array, Array]:
        people = ~samples.distractors
        train, probes, gallery = (
            people
            & (selected(samples, selector, setting) if selector else with_role(samples, role))
            for selector, setting, role in (
                (self.train, "train", "train"),
                (self.probes, "probes", "probe"),
                (self.gallery, "gallery", "gallery"),
            )
        )
        free = ~train | (self.test_subjects is not None)
        if not probes.any() and not gallery.any():
            cameras = samples.codes("camera")
            first = cameras == cameras[people].min(initial=len(cameras))
            if first[people].all():
                raise InputError("with one camera, say which samples are 'probes'.")
            probes = free & first
        gallery = gallery if gallery.any() else free & ~probes
        return train, probes if probes.any() else free & ~gallery, gallery

    def _check_mates(self, block: Block, subjects: Array, cameras: Array) -> None:
        probed, enrolled = subjects[block.probes], subjects[block.gallery]
        mates = _count_among(probed, enrolled)
        if not mates.any():
            raise InputError("no probe has a mate in the gallery.")
        views = subjects * (cameras.max() + 1) + cameras
        own_camera = _count_among(views[block.probes], views[block.gallery])
        if self.exclude_same_camera and (mates == own_camera).all():
            raise InputError(f"every probe's mates are from its own camera. {_RULE}")


def _count_among(values: Array, others: Array) -> Array:
    others = np.sort(others)
    return np.searchsorted(others, values, "right") - np.searchsorted(others, values)
