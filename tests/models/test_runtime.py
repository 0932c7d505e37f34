import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from robomem.models import cuda_libraries, mapped_graphs
from robomem.models.runtime import Runtime
from robomem.records.errors import ModelUnavailable


def graph_file(path, operator):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node(operator, ["x"], ["y"])], "graph", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())
    return path


def test_a_cpu_runs_the_int8_twin_on_the_stated_threads(tmp_path):
    plain, twin = graph_file(tmp_path / "plain", "Identity"), graph_file(tmp_path / "twin", "Neg")
    session = Runtime(threads=2, device="cpu").session(plain, twin)
    assert session.run(None, {"x": np.ones(1, np.float32)})[0] == -1
    options = session.get_session_options()
    assert options.intra_op_num_threads == 2
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


def test_cuda_is_never_silently_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(ModelUnavailable, match="onnxruntime-gpu"):
        Runtime(device="cuda").session(graph_file(tmp_path / "plain", "Identity"))


def test_a_damaged_graph_gives_one_line_and_no_chatter(tmp_path, capfd):
    (tmp_path / "broken.onnx").write_text("not a graph")
    with pytest.raises(ModelUnavailable, match=r"^[^\n]*broken\.onnx does not load[^\n]*$"):
        Runtime().session(tmp_path / "broken.onnx")
    assert capfd.readouterr() == ("", "")


def test_complaints_about_cuda_libraries_stay_off_standard_output(tmp_path, monkeypatch, capfd):
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    # As in a build for CUDA 11, for which the real `preload_dlls` prints a warning.
    monkeypatch.setattr(onnxruntime, "cuda_version", "11.8")
    cuda_libraries.load_for_onnxruntime.cache_clear()
    Runtime().session(graph_file(tmp_path / "plain", "Identity"))
    assert capfd.readouterr().out == ""


def test_a_cublas_from_pip_that_does_not_load_is_named(tmp_path, monkeypatch, caplog):
    (info := tmp_path / "nvidia_cublas_cu12-12.9.dist-info").mkdir()
    (info / "METADATA").write_text("Name: nvidia-cublas-cu12\nVersion: 12.9\n")
    monkeypatch.syspath_prepend(tmp_path)
    cuda_libraries.load_for_ctranslate2.__wrapped__()
    assert f"{tmp_path}/nvidia/cublas/lib/libcublas.so.12" in caplog.text


def test_a_large_graph_runs_from_a_copy_that_is_never_stale_or_broken(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped_graphs, "MIN_BYTES", 0)
    monkeypatch.setattr(mapped_graphs, "_MIN_FREE_BYTES", 0)
    path, folder = graph_file(tmp_path / "graph", "Neg"), tmp_path / "mapped"

    def output():
        session = Runtime(device="cpu", mapped=folder).session(path)
        return session.run(None, {"x": np.ones(1, np.float32)})[0]

    assert output() == -1
    (copy,) = folder.iterdir()
    (copy / "graph.onnx").write_bytes(b"broken")
    assert (output(), copy.exists()) == (-1, False)
    assert (output(), copy.exists()) == (-1, True)
    graph_file(path, "Identity")
    assert (output(), copy.exists(), len(list(folder.iterdir()))) == (1, False, 1)
    folder = path / "not a folder"
    assert output() == 1
