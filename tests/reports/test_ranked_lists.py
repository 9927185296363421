"""The worst searches, against lists that are sorted one probe at a time."""

import base64
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import biofw
import toys
from biofw.reports.ranked_lists import PROBES, RANKS, worst_searches

COSINE = {"comparator": "cosine"}


def sorted_by_hand(result, probe, fusion):
    """Return (score, mated, sample) for each entry of a probe's list, from the best."""
    samples, (outcome,) = result.experiment.samples, result.outcomes
    test, own, entries = outcome.fold.test, samples[probe], {}
    for sample, score in zip(test.gallery, outcome.scores[test.probes == probe][0], strict=True):
        other = samples[sample]
        left_out = not fusion and (other.subject, other.camera) == (own.subject, own.camera)
        if not (left_out or np.isnan(score)):
            entries.setdefault(other.subject if fusion else sample, []).append((score, sample))
    pooled = np.mean if fusion == "mean" else np.max
    found = [
        (pooled([score for score, _ in each]), samples[best].subject == own.subject, best)
        for each in entries.values()
        for _, best in [max(each)]
    ]
    return sorted(found, key=lambda entry: (-entry[0], entry[1]))


@pytest.mark.parametrize("fusion", [None, "max", "mean"])
def test_the_lists_hold_only_comparisons_that_count_in_the_order_that_is_measured(fusion):
    samples = toys.clusters(25, noise=1.5)
    for index in (0, 5, 10):
        samples[index] = replace(samples[index], features=np.full(8, np.nan, np.float32))
    protocol = {"identification": {"gallery": {"image": [2, 3, 4]}, "fusion": fusion}}
    result = toys.run(COSINE, samples, protocol if fusion else "reidentification")
    probes = result.outcomes[0].fold.test.probes
    lists = {probe: sorted_by_hand(result, probe, fusion) for probe in probes}
    mates = {probe: [mated for _, mated, _ in lists[probe]] for probe in probes}
    firsts = {probe: 1 + mates[probe].index(True) for probe in probes if any(mates[probe])}
    worst = worst_searches(result)
    assert [each.first_mate for each in worst] == sorted(firsts.values())[::-1][:PROBES]
    assert worst[0].first_mate > RANKS + 1
    for ranked in worst:
        entries, first = lists[ranked.probe], firsts[ranked.probe]
        assert (ranked.length, ranked.of_subjects) == (len(entries), bool(fusion))
        assert [each.rank for each in ranked.places] == sorted({*range(1, RANKS + 1), first})
        for place in ranked.places:
            score, mated, sample = entries[place.rank - 1]
            assert (place.score, place.mated, place.sample) == (pytest.approx(score), mated, sample)


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, "all-pairs"])
def test_pairs_have_no_lists(protocol):
    assert worst_searches(toys.run(COSINE, toys.clusters(8), protocol)) == []


def supplied(dataset, method):
    """Run embeddings of plain grey pictures, whose level is ten times their number."""
    samples, lines = toys.clusters(5, noise=1.5), ["path,subject,camera"]
    for number, sample in enumerate(samples):
        toys.save_image(Path(f"{number}.png"), np.full((8, 4), 10 * number, np.uint8))
        lines.append(f"{number}.png,{sample.subject},{sample.camera}")
    Path("list.csv").write_text("\n".join(lines))
    ids = [f"{number}.png" for number in reversed(range(len(samples)))]
    np.savez("net.npz", ids=ids, features=[sample.features for sample in samples[::-1]])
    Path("p.yaml").write_text(
        f"name: p\ndataset: {{manifest: {{path: list.csv, {dataset}}}}}\n"
        f"protocol: reidentification\nmethods: {{m: {{comparator: cosine, {method}}}}}"
    )
    return biofw.run("p.yaml", jobs=1, out="out")["m"]


@pytest.mark.parametrize("where", [("features: net.npz", ""), ("", "features: net.npz")])
def test_supplied_embeddings_are_shown_by_their_own_pictures(where, cli, monkeypatch):
    monkeypatch.setattr("biofw.reports.page.board_plots", lambda board: {})
    result, command = supplied(*where), ("leaderboard", "out", "--html", "page.html")
    assert cli(*command)[0] == 0 and "image/jpeg" not in Path("page.html").read_text()
    assert cli(*command, "--pictures", "--protocol", "p.yaml")[0] == 0
    lists = Path("page.html").read_text().partition("Worst searches")[2]
    shown = re.findall(r'alt="(\d+).png" src="data:image/jpeg;base64,([^"]*)', lists)
    assert [f"{number}.png" for number, _ in shown] == [
        result.experiment.samples[sample].id
        for ranked in worst_searches(result)
        for sample in (ranked.probe, *(place.sample for place in ranked.places))
    ]
    for number, jpeg in shown:
        level = np.mean(PIL.Image.open(io.BytesIO(base64.b64decode(jpeg))))
        assert level == pytest.approx(10 * int(number), abs=2)
    Path(f"{shown[0][0]}.png").unlink()
    status, _, err = cli(*command, "--pictures", "--protocol", "p.yaml")
    assert status == 2 and f"{shown[0][0]}.png" in err
