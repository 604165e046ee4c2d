import json
from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
from scipy.special import expit, softmax

import perigate
from perigate.bundle import CARD, CLASSIFIERS, DETECTOR, EMBEDDING, REFINER, Bundle
from perigate.core.geometry import Side
from perigate.core.network import Network
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher
from perigate.segment.labels import Label
from perigate.simulation.clips import Clip
from perigate_training import build
from perigate_training.evaluation import report
from perigate_training.evaluation.rates import upper_bound, verify
from perigate_training.plan import Plan
from perigate_training.segmenter import classifiers, field, fusion, train
from perigate_training.segmenter.recipes import RECIPES
from support import BLINK, cli, decide, outcomes

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")  # the exporters' own


@pytest.fixture(scope="module")
def site(tmp_path_factory, pipeline, member, stranger):
    """Six folders of two pictures, labelled by the shipped model. They show only two people."""
    folder = tmp_path_factory.mktemp("site")
    for number in range(6):
        (person := folder / f"<p{number}>").mkdir()
        photograph = np.ascontiguousarray((member, stranger)[number % 2][:, :: 1 if number < 4 else -1])
        for look, frame in enumerate(Clip(pipeline.locator, (360, 240), 80 + 9 * number).add(photograph, 2)):
            cv2.imwrite(str(person / f"{look}.jpg"), frame.image)
        assert not any(
            result.error for result in perigate.segment_pictures([person], person, perigate.Config(state=str(folder)))
        )
    return folder


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(train, "FITTING_STRIPS", 6)
    monkeypatch.setattr(train, "MOST_COPIES", 6)
    monkeypatch.setattr(field, "FACTORS", (2.0,))


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_onnx_agrees_with_scikit_learn_one_by_one_and_fused(recipe):
    rng = np.random.default_rng(0)
    vectors = rng.integers(0, 256, (4000, 34), np.uint8)
    sample = classifiers.Sample(vectors, vectors[:, :8].argmax(axis=1), np.ones(4000))
    networks = classifiers.train_networks(sample, replace(recipe, epochs=8), seed=0)
    expected = np.column_stack([network.predict_proba(vectors.astype(np.float32))[:, 1] for network in networks])
    exports = list(map(fusion.export_network, networks))
    for model, wanted in zip(exports, expected.T, strict=True):
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        assert session.run(None, {"X": vectors.astype(np.float32)})[1][:, 1] == pytest.approx(wanted, abs=1e-4)
    responses = classifiers.responses(networks, vectors)
    assert expit(responses) == pytest.approx(expected, abs=1e-4)
    slopes, offsets = classifiers.calibrate(responses, sample, recipe)
    posteriors = Network(fusion.fuse(exports, slopes, offsets))(vectors).T
    assert posteriors == pytest.approx(softmax(responses * slopes + offsets, axis=1), abs=1e-3)
    assert (posteriors.argmax(axis=1) == sample.labels).mean() > 0.4


def test_a_small_bundle_is_trained_installed_and_runs_the_loop(
    site, quickly, tmp_path, enrolled, clip, member, stranger
):
    built, again = (build.train(Plan(site, tmp_path / name, effort=0.02)) for name in ("first", "second"))
    assert built.bundle.id == again.bundle.id
    assert {name for name, part in built.bundle.parts.items() if part != Bundle.load().parts[name]} == {
        CLASSIFIERS,
        "segmenter.json",
    }
    assert built.comparison["new"].iou["iris"].value > 0.7
    assert "held-out" in (tmp_path / "first" / CARD).read_text()
    cli("bundle", "install", tmp_path / "first")
    assert outcomes(decide(enrolled, clip.add(member, 20, BLINK).add(stranger, 5))) == [
        ("match", "17"),
        ("no_match", None),
    ]


def test_the_papers_recipe_trains_and_runs_on_its_34_features(site, quickly, tmp_path, member):
    bundle = build.train(Plan(site, tmp_path / "paper", recipe="paper", effort=0.02)).bundle
    assert bundle.network(CLASSIFIERS)(np.zeros((5, 34), np.uint8)).shape == (8, 5)
    assert {Label.SKIN, Label.IRIS} <= set(Pipeline(bundle).analyse(member).segmentation.labels.ravel())


def test_training_never_overwrites_a_bundle(site):
    assert "exists already" in cli("train", site, "--out", site, status=2).stderr


def test_fine_tuning_starts_from_the_shipped_networks(site, tmp_path, member, bundle, pipeline):
    pytest.importorskip("torch", reason="the torch extra is not installed")
    from perigate_training import networks
    from perigate_training.data.faces import Face

    (tmp_path / "backgrounds").mkdir()
    for name in "abc":
        cv2.imwrite(str(tmp_path / f"backgrounds/{name}.png"), member[300:400, :150])
    paths = sorted(site.glob("*/*.jpg"))
    faces = [Face(p, "site", p.parent.name, p.name, pipeline.locator.find(cv2.imread(str(p))).landmarks) for p in paths]
    plan, base = Plan(tmp_path, tmp_path / "out", fine_tune=True, effort=0.004), bundle
    parts = networks.locator_parts(plan, base, faces) | networks.embedding_parts(plan, base, faces)
    assert all(parts[name] != base.parts[name] for name in (DETECTOR, REFINER, EMBEDDING))
    before, after = (
        default_matcher(each).describe(Pipeline(each).analyse(member).rois) for each in (base, base.replacing(parts))
    )
    assert before @ after > 0.95


def test_the_report_is_one_file_with_the_same_figures_as_json(site, quickly, tmp_path):
    report.evaluate(site, tmp_path / "report.html", Bundle.load(), curve=False)
    page, figures = (tmp_path / "report.html").read_text(), json.loads((tmp_path / "report.json").read_text())
    assert page.count("src=") == page.count('src="data:image') > 8
    iris = figures["segmentation"]["layers"]["whole MRF"]["iou"]["iris"]["value"]
    assert iris > 0.85
    assert f"{iris:.3f}" in page
    assert set(figures["matching"]["regions"]["pdm"]["left"]) == set("1234")


def test_crops_of_one_eye_bypass_the_locator(tmp_path, pipeline, member, stranger):
    lines = ["file,person,side,outer_x,outer_y,inner_x,inner_y"]
    for person, photograph in enumerate((member, stranger)):
        for number, frame in enumerate(Clip(pipeline.locator, (400, 240), 120).add(photograph, 2)):
            corners = pipeline.locator.find(frame.image).landmarks[Side.RIGHT, :2]
            cv2.imwrite(str(tmp_path / f"{person}{number}.png"), cv2.cvtColor(frame.image[:, :200], cv2.COLOR_BGR2GRAY))
            lines.append(f"{person}{number}.png,{person},right,{','.join(map(str, corners.ravel()))}")
    (tmp_path / "index.csv").write_text("\n".join(lines))
    matching = report.evaluate(tmp_path, tmp_path / "report.html", Bundle.load()).matching
    assert (matching.park, list(matching.regions["pdm"]), matching.default["right eye"].eer.value) == ({}, ["right"], 0)


def test_error_rates_of_known_distributions():
    people, rng = np.repeat(np.arange(60), 6), np.random.default_rng(0)
    scores = rng.standard_normal((360, 360)) + 2 * np.equal.outer(people, people)
    result = verify(scores, list(map(str, people)), list(map(str, range(360))))
    assert result.eer.low < 0.1587 < result.eer.high < 0.2
    assert result.cmc == sorted(result.cmc)
    assert upper_bound(0, 300) == pytest.approx(0.01, abs=1e-3)
