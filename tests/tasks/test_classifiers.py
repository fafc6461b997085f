"""Each kind of model gives the scores that it gives without foveate."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import skimage.data
import timm
import torch
import torchvision
import transformers
from PIL import Image
from torch import nn
from torchvision.transforms import v2

import foveate
from foveate import FoveateError
from foveate.evaluation import load_classifier
from tests.tasks import digits
from tests.tasks.digits import STATISTICS

PHOTO = Image.fromarray(skimage.data.coffee()[::3, ::3])
UNIT = STATISTICS["0..1"]
TINY = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same(classifier, expected, photo=PHOTO):
    scores = classifier.scores(classifier.frame(np.asarray(photo.convert("RGB")))[None])
    spread = float(expected.detach().std())
    np.testing.assert_allclose(scores, expected.detach(), atol=spread / 1000)


def timm_model(classes=5, channels=3, **config):
    stated = {"input_size": (channels, 32, 32), "num_classes": classes} | config
    options = {"num_classes": classes, "in_chans": channels, "pretrained_cfg_overlay": stated}
    return timm.create_model("test_resnet", **options).eval()


@pytest.mark.parametrize(
    "config",
    [
        {"input_size": (3, 32, 64)},
        {"crop_mode": "border", "crop_pct": 1.0},
        {"crop_mode": "squash", "crop_pct": 0.9},
        {"crop_pct": 1.15},
        {"channels": 1, "mean": (0.3,), "std": (0.2,)},
    ],
)
def test_a_timm_model_is_framed_as_timm_frames_it(config):
    model = timm_model(**config)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photo = PHOTO.convert("L" if "channels" in config else "RGB")
    assert_same(load_classifier(model), model(transform(photo)[None]), photo)


@pytest.mark.parametrize("names", [["cat", "dog"], {"1": "dog", "0": "cat"}, {1: "dog", 0: "cat"}])
def test_a_timm_models_names_are_kept(names):
    labels = foveate.classify(PHOTO, timm_model(2, label_names=names), 1).labels
    assert {(label.index, label.name) for label in labels} == {(0, "cat"), (1, "dog")}


def test_a_new_head_does_not_go_by_the_old_ones_names():
    old = timm.create_model("test_resnet")
    old.fc = nn.Linear(old.fc.in_features, 3)
    config = transformers.ViTConfig(image_size=16, id2label={0: "cat", 1: "dog"}, **TINY)
    vit = transformers.ViTForImageClassification(config)
    vit.classifier = nn.Linear(8, 3)
    for model in (old, vit):
        labels = foveate.classify(PHOTO, load_classifier(model, None, *UNIT), 1).labels
        assert [label.name for label in labels] == [None] * 3


def test_a_model_with_no_head_is_refused(tmp_path):
    backbone = transformers.ViTModel(transformers.ViTConfig(image_size=16, **TINY))
    backbone.save_pretrained(tmp_path / "vit")
    features = "float[N, 288] pooler_output | pooler_output = Identity(flat)"
    for model in (
        timm_model(0),
        timm.create_model("test_resnet", features_only=True),
        backbone,
        tmp_path / "vit",
        digits.save_onnx(tmp_path / "m.onnx", ending=features),
    ):
        with pytest.raises(FoveateError, match="head"):
            foveate.classify(PHOTO, model)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("ViTImageProcessor", {"size": {"height": 32, "width": 32}}),
        ("ConvNextImageProcessor", {"size": {"shortest_edge": 32}, "crop_pct": 0.8}),
        ("MobileViTImageProcessor", {"size": {"shortest_edge": 40}, "crop_size": 32}),  # BGR
    ],
)
def test_a_transformers_model_has_its_own_processor(tmp_path, kind, settings):
    config = transformers.ViTConfig(image_size=32, id2label=dict(enumerate("abc")), **TINY)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    (processor := getattr(transformers, kind)(**settings)).save_pretrained(tmp_path)
    model = transformers.AutoModelForImageClassification.from_pretrained(tmp_path)
    inputs = processor(PHOTO, return_tensors="pt")
    pipeline = transformers.pipeline("image-classification", model, image_processor=processor)

    for source in (str(tmp_path), model, pipeline):
        assert_same(classifier := load_classifier(source), model(**inputs).logits)
        assert classifier.classes[2][0] == "c"
    wrapped = foveate.Foveate(1).wrap(model)
    assert wrapped(**inputs).logits.allclose(model(**inputs).logits, atol=1e-5)


def test_a_torchvision_model_takes_its_weights_transform():
    model = torchvision.models.squeezenet1_1(num_classes=5).eval()
    transform = torchvision.models.ResNet50_Weights.DEFAULT.transforms(crop_size=48, resize_size=50)
    assert_same(load_classifier(model, transform=transform), model(transform(PHOTO)[None]))


def test_a_module_may_be_grey_oblong_and_of_float64():
    model = nn.Sequential(nn.Conv2d(1, 4, (20, 30)), nn.Flatten()).double()
    grey = PHOTO.resize((30, 20), Image.Resampling.BILINEAR).convert("L")
    inputs = v2.functional.to_image(grey)[None].double() / 255
    assert_same(load_classifier(model, (20, 30), *UNIT, squash=True), model(inputs))


@pytest.mark.parametrize("sigmoid", [False, True])
def test_a_single_output_is_the_probability_of_class_1(sigmoid):
    def brightness(pictures):
        logits = torch.tensor(pictures.mean((1, 2, 3)) - 100)[:, None] / 20
        return logits.sigmoid() if sigmoid else logits

    for level in (80, 110, 200):
        expected = 1 / (1 + np.exp((100 - level) / 20))
        picture = np.full((8, 8, 3), level, np.uint8)
        best = foveate.classify(picture, load_classifier(brightness, 8), 1).labels[0]
        assert (best.index, best.confidence) == (
            level > 100,
            pytest.approx(max(expected, 1 - expected), abs=1e-6),
        )


@pytest.mark.parametrize("classes", [4, 1000])
@pytest.mark.parametrize(
    "form",
    [
        lambda chances: np.round(255 * chances) / 255,
        lambda chances: np.floor(256 * chances) / 256,
        lambda chances: np.round(chances, 2),
        lambda chances: np.uint8(np.round(255 * chances)),
        lambda chances: np.int8(np.round(255 * chances) - 128),
        lambda chances: np.uint16(65535 * chances),
        lambda chances: np.round(255 * chances),
        lambda chances: 100 * chances,
        np.float16,
        np.log,
    ],
)
def test_probabilities_keep_their_value_in_any_form(form, classes):
    chances = np.append([0.52, 0.1], np.full(classes - 2, 0.38 / (classes - 2)))[None]
    classifier = load_classifier(lambda pictures: form(chances), 8)
    best = foveate.classify(PHOTO, classifier, 1).labels[0]
    assert (best.index, best.confidence) == (0, pytest.approx(0.52, abs=0.005))


def test_early_stop_trusts_rounded_probabilities_only_as_far_as_they_go():
    def read(*levels):
        scores = np.pad(np.uint8([levels]), ((0, 0), (0, 20)))
        classifier = load_classifier(lambda pictures: scores, 64)
        return foveate.classify(PHOTO, classifier, 0.3, early_stop=True).share

    assert read(230, 10) < 0.1 < 0.29 < read(130, 120) == read(230, 220)


def assert_gives_own_digits(classifier):
    pictures = digits.measuring()[0][:7]
    expected = digits.own_scores(pictures).argmax(1).tolist()
    assert [answer.value for answer in classifier.answers(pictures)] == expected
    assert foveate.classify(pictures[0], classifier, 1).labels[0].index == expected[0]


@pytest.mark.parametrize(
    ("statistics", "taken"),
    [
        ("0..255", "uint8[1, 8, 12, 3]"),
        ("-1..1", "double[N, 3, 8, 12]"),
        ("-1..1", "float16[4, 8, 12, 3]"),
    ],
)
def test_an_onnx_file_may_take_any_type_layout_and_batch(tmp_path, statistics, taken):
    stated = {"Image.NominalPixelRange": "Normalized_1_1", "names": "{0: 'zero', 11: 'last'}"}
    classifier = load_classifier(digits.save_onnx(tmp_path / "m.onnx", statistics, taken, **stated))
    assert_gives_own_digits(classifier)
    assert classifier.classes[11][0] == "last"


def test_an_onnx_export_is_described_by_the_files_beside_it(tmp_path):
    transformers.ViTImageProcessor(size={"height": 8, "width": 12}).save_pretrained(tmp_path)
    model = digits.save_onnx(tmp_path / "model.onnx", "-1..1", "float[N, C, H, W]")
    assert_gives_own_digits(load_classifier(model))


def test_the_scores_are_found_among_an_onnx_files_outputs(tmp_path):
    def load(ending):
        return load_classifier(digits.save_onnx(tmp_path / "m.onnx", ending=ending), None, *UNIT)

    def best(count):
        outputs = f"float[N, {count}] scores, int64[N, {count}] top"
        return f"{outputs} | k = Constant<value_ints = [{count}]>() scores, top = TopK(y, k)"

    both = "float[N, 288] pooled, float[N, 12] probs | pooled = Identity(flat) probs = Softmax(y)"
    assert_gives_own_digits(load(both))
    assert_gives_own_digits(load(best(1)))
    with pytest.raises(FoveateError, match="only its best classes"):
        load(best(5))


def test_classify_does_not_guess_at_a_normalisation(tmp_path):
    with pytest.raises(FoveateError, match=r"does not state.*--mean 0.5 0.5 0.5"):
        foveate.classify(PHOTO, digits.save_onnx(tmp_path / "m.onnx", "-1..1"))


def test_classify_finds_the_normalisation_of_a_model_of_imagenets_classes(caplog):
    resnet = timm.create_model("resnet18.tv_in1k", pretrained=True).eval()
    takes_levels = nn.Sequential(v2.Normalize(*255 * np.array(STATISTICS["ImageNet"])), resnet)
    ours, own = (
        foveate.classify(PHOTO, load_classifier(model, 128, crop=1), 1).labels[0]
        for model in (takes_levels, resnet)
    )
    assert (ours.index, ours.confidence) == (own.index, pytest.approx(own.confidence, abs=0.01))
    assert "--std 0.00392157" in caplog.text


@pytest.mark.parametrize("most", [0, 2], ids=["no batch dimension", "max_batch_size 2"])
def test_a_remote_model_may_be_like_tritons_examples(most):
    batch = [-1] if most else []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            taken = {"name": "x", "datatype": "FP32", "shape": [*batch, 3, 8, 12]}
            outputs = [
                {"name": "label", "datatype": "BYTES", "shape": [*batch, 1]},
                {"name": "fc6", "datatype": "FP32", "shape": [*batch, 12]},
            ]
            self.reply(200, {"inputs": [taken], "outputs": outputs})

        def do_POST(self):
            (sent,) = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["inputs"]
            *counts, _, _, _ = sent["shape"]
            if len(counts) != len(batch) or sum(counts) > most:
                return self.reply(400, {"error": f"inference request batch-size must be <= {most}"})
            scores = digits.trained()(torch.tensor(sent["data"]).view(-1, 3, 8, 12))
            outputs = [
                {"name": "label", "datatype": "BYTES", "shape": [1], "data": ["seven"]},
                {
                    "name": "fc6",
                    "datatype": "FP32",
                    "shape": [*counts, 12],
                    "data": scores.tolist(),
                },
            ]
            return self.reply(200, {"outputs": outputs})

        def reply(self, status, document):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}/v2/models/digits"
            assert_gives_own_digits(load_classifier(address, None, *UNIT))
        finally:
            server.shutdown()
