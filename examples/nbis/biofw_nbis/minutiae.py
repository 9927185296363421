"""The extractor and the matcher of NBIS (Watson and others 2007). Templates are opaque bytes."""

from collections.abc import Sequence

import cv2
import nbis
import numpy as np

from biofw.api import Comparator, Descriptor, Failure, Image, InputError

ISO_HEADER = b"FMR\0 20\0"
FEWEST = 10
"""BOZORTH3 gives 0, without comparing, to a template with fewer minutiae."""


class Mindtct(Descriptor):
    """MINDTCT's minutiae of a print at 500 dpi. One with under ten is a counted failure."""

    gives_any_length = True

    def load(self) -> None:
        self.library = _library()

    def apply(self, images: Sequence[Image]) -> list[bytes | Failure]:
        return [self._template(image) for image in images]

    def _template(self, image: Image) -> bytes | Failure:
        grey = np.clip(image.grey(), 0, 255).round().astype(np.uint8)
        try:
            minutiae = self.library.extract_minutiae(cv2.imencode(".png", grey)[1].tobytes())
        except nbis.NbisError as error:
            return Failure(f"NBIS gave {error!r}")
        if len(minutiae.get()) < FEWEST:
            return Failure(f"under {FEWEST} minutiae were found")
        return minutiae.to_iso_19794_2_2005()


class Bozorth3(Comparator):
    """BOZORTH3's score of two ISO/IEC 19794-2:2005 templates, such as those of 'mindtct'."""

    takes_any_length = True
    check_descriptor = "mindtct"

    def load(self) -> None:
        self.library = _library()

    def compare(self, probe: bytes, reference: bytes) -> float:
        return self._minutiae(reference).compare(self._minutiae(probe))

    def _minutiae(self, template: bytes) -> nbis.Minutiae:
        if not (isinstance(template, bytes) and template.startswith(ISO_HEADER)):
            raise InputError("it compares only ISO templates. Put the descriptor 'mindtct' first.")
        return self.library.load_iso_19794_2_2005(template)


def _library() -> nbis.NbisExtractor:
    settings = nbis.NbisExtractorSettings(
        min_quality=0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
    )
    return nbis.new_nbis_extractor(settings)
