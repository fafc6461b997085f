import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

import foveate

INFER = "/v2/models/foveate/infer"


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connected:
        yield connected


def image(batch, binary=True):
    return triton.InferInput("image", batch.shape, "UINT8").set_data_from_numpy(batch, binary)


def test_health_and_metadata(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("foveate", "1")
    assert not client.is_model_ready("foveate", "2")
    assert not client.is_model_ready("owl")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    assert client.get_model_metadata("foveate")["outputs"] == [
        {"name": "reconstruction", "datatype": "UINT8", "shape": [-1, -1, -1, 3]}
    ]


@pytest.mark.parametrize("binary_in", [True, False])
@pytest.mark.parametrize("binary_out", [True, False])
def test_a_batch_is_the_librarys_and_is_counted(client, server, photo, binary_in, binary_out):
    batch = np.stack((photo[:40, :64], photo[100:140, :64]))
    expected = [foveate.reconstruct(scene, 0.2) for scene in batch]
    before = server.http.get("/v1/bandwidth").json()["total"]

    result = client.infer(
        "foveate",
        [image(batch, binary_in)],
        outputs=[triton.InferRequestedOutput("reconstruction", binary_out)],
        request_id="seven",
        parameters={"budget": 0.2 if binary_in else "0.2"},
    )

    response, read = result.get_response(), sum(each.pixels_read for each in expected)
    after = server.http.get("/v1/bandwidth").json()["total"]
    assert np.array_equal(result.as_numpy("reconstruction"), [each.image for each in expected])
    assert ("data" not in response["outputs"][0]) == binary_out
    assert (response["id"], response["parameters"]["pixels_read"]) == ("seven", read)
    assert after["pixels_read"] - before["pixels_read"] == read
    assert after["frames"] - before["frames"] == 2


def test_nested_data_is_read_in_row_order(server, photo):
    batch = photo[None, :3, :2]
    tensor = {"name": "image", "datatype": "UINT8", "shape": batch.shape, "data": batch.tolist()}
    reply = server.http.post(INFER, json={"inputs": [tensor], "parameters": {"budget": 1}})
    assert reply.json()["outputs"][0]["data"] == batch.ravel().tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameters": {"budget": 7}}, "budget"),
        ({"parameters": {"budjet": 0.1}}, "unknown option 'budjet'"),
        ({"outputs": [triton.InferRequestedOutput("label")]}, "the one output"),
        (
            {"outputs": [triton.InferRequestedOutput("reconstruction", class_count=5)]},
            "no parameter 'classification'",
        ),
        ({"request_compression_algorithm": "gzip"}, "uncompressed"),
        ({"model_version": "2"}, "no model"),
    ],
)
def test_the_client_is_told_the_cause(client, photo, options, cause):
    with pytest.raises(InferenceServerException, match=cause):
        client.infer("foveate", [image(photo[None, :8, :8])], **options)


@pytest.mark.parametrize(
    ("changes", "parameters", "status", "cause"),
    [
        ({"name": "photo"}, {}, 422, "the one input"),
        ({"datatype": "FP32"}, {}, 400, "UINT8 of N×H×W×3"),
        ({"shape": [1, 3, 1, 1]}, {}, 400, "UINT8 of N×H×W×3"),
        ({"shape": [9999, 9999, 9999, 3]}, {}, 400, "got 3"),
        ({"shape": [0, 1, 1, 3], "data": []}, {}, 400, "empty"),
        ({"data": [1, 2, 256]}, {}, 400, "range"),
        ({"data": [1, 2, 0.5]}, {}, 400, "float"),
        ({"shape": [1025, 1, 1, 3], "data": [0] * 3075}, {}, 413, "batch"),
        ({}, {"size": 4096}, 413, "reply"),
    ],
)
def test_a_bad_tensor_is_refused(server, changes, parameters, status, cause):
    tensor = {"name": "image", "datatype": "UINT8", "shape": [1, 1, 1, 3], "data": [1, 2, 3]}
    reply = server.http.post(INFER, json={"inputs": [tensor | changes], "parameters": parameters})
    assert reply.status_code == status
    assert cause in reply.json()["error"]
