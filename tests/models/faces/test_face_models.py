import av
import cv2
import numpy as np
import onnx
import pytest

from robomem.models.library import ModelLibrary
from tests.support.photos import ASTRONAUT_FACE, iou, library, photo, scaled

pytestmark = pytest.mark.models

ASTRONAUT = photo("astronaut")
TIGHT = ASTRONAUT[70:180, 172:282]
VARIANTS = {
    "dim": (ASTRONAUT * 0.2).astype(np.uint8),
    "mirrored view": ASTRONAUT[:, ::-1],
    "tilted": cv2.warpAffine(ASTRONAUT, cv2.getRotationMatrix2D((226, 120), 15, 1), (512, 512)),
    "large": scaled(ASTRONAUT, 4),
    "35 px wide in 320x240": np.pad(scaled(ASTRONAUT, 0.38), ((20, 25), (60, 65), (0, 0))),
    "tight crop": TIGHT,
    "large tight crop": scaled(TIGHT, 8),
}


@pytest.fixture(params=["buffalo-s", "dlib-resnet"])
def model(request):
    return library().load("faces", request.param)


def best_face(model, rgb):
    return model.embed(rgb, model.detect(rgb)[0])


def test_finds_the_face_and_its_landmarks(model):
    face = model.detect(ASTRONAUT)[0]
    assert iou(face.xyxy, ASTRONAUT_FACE) > 0.55
    model_labelled = [(204, 101), (247, 103), (224, 127), (203, 141), (244, 143)]
    assert np.abs(face.landmarks - model_labelled).max() < 10


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_person_stays_herself_and_fit_to_enrol(model, variant):
    vector, quality = best_face(model, VARIANTS[variant])
    assert vector.cosine(best_face(model, ASTRONAUT)[0]) > 0.7
    assert 0.5 <= quality <= 1


def test_a_blurred_face_is_unfit(model):
    face = model.detect(ASTRONAUT)[0]
    assert model.embed(cv2.GaussianBlur(ASTRONAUT, (0, 0), 5), face)[1] < 0.5


def test_a_tiny_face_is_unfit():
    assert best_face(library().load("faces", "buffalo-s"), scaled(ASTRONAUT, 0.2))[1] < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 2000), (2000, 3), (480, 640)])
def test_blank_images_of_any_shape_hold_no_face(model, shape):
    assert model.detect(np.full((*shape, 3), 90, np.uint8)) == []


def test_a_cup_is_no_face(model):
    assert model.detect(photo("coffee")) == []


def test_a_turned_face_is_fit_and_nearest_to_its_owner(model, data):
    def read(person, view):
        return cv2.imread(str(data / "london_faces" / person / f"{view}.jpg"))[..., ::-1]

    people = ["001", "002", "004"]
    fronts = [best_face(model, read(person, "neutral_front"))[0] for person in people]
    for index, person in enumerate(people):
        turned, quality = best_face(model, read(person, "smiling_left_3quarter"))
        assert quality >= 0.5
        assert np.argmax([turned.cosine(front) for front in fronts]) == index


@pytest.mark.parametrize(("name", "tolerated"), [("buffalo-s", 0), ("dlib-resnet", 1)])
def test_profiles_are_unfit(name, tolerated, data):
    """dlib now and then takes a profile for a frontal face."""
    model = library().load("faces", name)
    paths = sorted(data.glob("london_faces/*/*_profile.jpg"))[:20]
    profiles = [cv2.imread(str(path))[..., ::-1] for path in paths]
    qualities = [model.embed(rgb, face)[1] for rgb in profiles for face in model.detect(rgb)]
    assert qualities and sum(quality >= 0.5 for quality in qualities) <= tolerated


def test_the_mouth_moves_during_speech_even_from_a_stale_box(model, data):
    with av.open(str(data / "UNSTATED_grid_av" / "A_bbaf2n.mpg")) as clip:
        frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    box = model.detect(frames[0])[0].xyxy
    gaps = np.array([model.mouth_opening(frame, box) for frame in frames])
    speech, silence = gaps[24:53], gaps[56:]  # These ranges come from the corpus's word times.
    assert speech.std() > 2 * silence.std()
    assert 0.02 < speech.max() < 0.15


def test_the_makers_detector_layout_gives_the_same_faces(tmp_path, capfd):
    """det_500m.onnx has no batch axis, and declares the output sizes of a 640x640 input."""
    weights = library().fetch("faces", "buffalo-s")
    detector = onnx.load(weights["det_500m.onnx"])
    for index, output in enumerate(detector.graph.output):
        shape = [12800 // 4 ** (index % 3), (1, 4, 10)[index // 3]]
        flat = f"flat{index}"
        detector.graph.node.append(onnx.helper.make_node("Flatten", [output.name], [flat], axis=-1))
        output.CopyFrom(onnx.helper.make_tensor_value_info(flat, onnx.TensorProto.FLOAT, shape))
    onnx.save(detector, tmp_path / "det_500m.onnx")
    for name in ("w600k_mbf.onnx", "2d106det.onnx"):
        (tmp_path / name).symlink_to(weights[name])

    wide = ASTRONAUT[:300]
    (face,) = ModelLibrary(folder=tmp_path).load("faces", "buffalo-s").detect(wide)
    assert face.xyxy == pytest.approx(library().load("faces", "buffalo-s").detect(wide)[0].xyxy)
    assert capfd.readouterr() == ("", "")
