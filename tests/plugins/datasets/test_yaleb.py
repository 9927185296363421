from collections import Counter

import biofw

# The azimuths of the 64 lights at each elevation. Each but 0 is there with both signs.
LIGHTS = {
    -40: [20, 50],
    -35: [0, 70],
    -20: [0, 10, 35, 60, 85, 110],
    -10: [5, 20],
    0: [0, 10, 25, 50, 70, 95, 120],
    10: [5, 20],
    15: [35, 110],
    20: [0, 15, 60, 85, 130],
    40: [35, 110],
    45: [0, 70],
    65: [35, 110],
    90: [0],
}


def test_the_64_lights_fill_the_standard_subsets(tmp_path):
    (folder := tmp_path / "yaleB01").mkdir()
    for elevation, azimuths in LIGHTS.items():
        for azimuth in {sign * azimuth for azimuth in azimuths for sign in (1, -1)}:
            (folder / f"yaleB01_P00A{azimuth:+04}E{elevation:+03}.pgm").touch()
    samples = biofw.create("dataset", "yaleb").read(tmp_path).samples
    sizes = Counter(sample.conditions["subset"] for sample in samples)
    assert [sizes[subset] for subset in "12345"] == [7, 12, 12, 14, 19]


def test_lights_fall_in_the_usual_subsets_and_strays_are_passed_over(tmp_path):
    subsets = {
        "A+000E+00": "1",
        "A+005E-10": "1",
        "A-025E+00": "2",
        "A+020E-40": "3",
        "A+050E+00": "3",
        "A-035E+40": "3",
        "A+050E-40": "4",
        "A+070E+45": "4",
        "A-085E-20": "5",
        "A-130E+20": "5",
    }
    strays = ["yaleB07_P00_Ambient.pgm", "yaleB07_P00A+095E+00.pgm.bad", "yaleB07_P00.info"]
    (folder := tmp_path / "yaleB07").mkdir()
    for name in [*(f"yaleB07_P00{light}.pgm" for light in subsets), *strays]:
        (folder / name).touch()
    samples = {s.id[-13:-4]: s for s in biofw.create("dataset", "yaleb").read(tmp_path).samples}
    assert {light: each.conditions["subset"] for light, each in samples.items()} == subsets
    assert samples["A-085E-20"].labels == {
        "subject": "7",
        "azimuth": "-85",
        "elevation": "-20",
        "subset": "5",
    }
