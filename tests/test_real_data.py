"""Whole runs on real data. docs/results.md has the figures that these floors protect."""

import biofw


def test_pcca_beats_the_thesis_on_viper(data):
    run = biofw.run("viper-316", "pcca-rbf-chi2", data=data)
    assert run["pcca-rbf-chi2"].metrics["rank1"].mean > 0.27


def test_pcca_is_far_above_hellinger_on_lfw_view_1(data):
    run = biofw.run("lfw-view1", ["hellinger", "pcca-rbf-chi2"], data=data)
    assert 0.65 < run["hellinger"].metrics["accuracy"].mean < 0.72
    assert run["pcca-rbf-chi2"].metrics["accuracy"].mean > 0.83
    assert list(run["hellinger"].failed_samples) == ["AJ_Cook/AJ_Cook_0001.jpg"]


def test_the_classic_methods_identify_orl(data):
    run = biofw.run("orl-identification", ["eigenfaces", "fisherfaces", "lbp-chi2"], data=data)
    assert all(result.metrics["rank1"].mean > 0.85 for result in run.results)


def test_keypoints_verify_fvcs_fingers(data):
    result = biofw.run("fvc2002-db1b", data=data)["keypoints"]
    assert (result.counts["comparisons"], result.counts["failed_comparisons"]) == (280 + 45, 0)
    assert result.metrics["eer"].mean < 0.03
    assert result.metrics["fnmr@fmr=0.01"].mean is None
