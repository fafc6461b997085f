"""An example of a downstream classifier, where a deployment would have Triton or KServe.

python deploy/classifier.py resnet18.tv_in1k
"""

from typing import Any

import typer
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from foveate.evaluation import Classifier, load_classifier
from foveate.server import problems
from foveate.tasks import inference_protocol

NAME = "example"


def create_app(classifier: Classifier) -> FastAPI:
    app = FastAPI()
    problems.install(app)

    @app.get("/v2")
    async def server_metadata() -> dict[str, Any]:
        return {"name": NAME, "version": "1", "extensions": [inference_protocol.BINARY]}

    @app.get(f"/v2/models/{NAME}")
    async def model_metadata() -> dict[str, Any]:
        side = classifier.size
        return {
            "name": NAME,
            "platform": classifier.name,
            "inputs": [{"name": "image", "datatype": "UINT8", "shape": [-1, side, side, 3]}],
            "outputs": [{"name": "scores", "datatype": "FP32", "shape": [-1, -1]}],
            "classes": [names[0] for names in classifier.classes],
        }

    @app.post(f"/v2/models/{NAME}/infer")
    async def infer(request: Request) -> Response:
        json_length = request.headers.get(inference_protocol.JSON_LENGTH)
        asked = inference_protocol.decode(await request.body(), json_length, "inputs")
        scores = await run_in_threadpool(classifier.scores, asked.tensors["image"])
        answer = inference_protocol.Message({"scores": scores}, id=asked.id)
        body, headers = inference_protocol.encode(
            answer, "outputs", asked.wants_binary("scores"), NAME
        )
        return Response(body, headers=headers)

    return app


def main(classifier: str, host: str = "127.0.0.1", port: int = 8001) -> None:
    """Serve a timm model or an ONNX file over the Open Inference Protocol."""
    uvicorn.run(create_app(load_classifier(classifier)), host=host, port=port, access_log=False)


if __name__ == "__main__":
    typer.run(main)
