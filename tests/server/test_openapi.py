"""The server against its own OpenAPI document, as an outside tool reads it."""

import subprocess
import sys
from pathlib import Path

from tests.integrations import networks
from tests.programs import running_server


def test_generated_requests_get_the_documented_answers(tmp_path):
    model, key = networks.colours(tmp_path / "colours.onnx"), "sesame"
    with running_server(
        "--classifier",
        model,
        "--detector",
        "tests.tasks.squares:find_red",
        "--max-pixels",
        10_000,
        FOVEATE_API_KEY=key,
        cwd=Path(__file__).parents[2],
    ) as server:
        done = subprocess.run(
            [
                *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
                *("--header", f"Authorization: Bearer {key}", "--seed", "0", "--max-examples", "5"),
                *("--phases", "examples,coverage,fuzzing", "--generation-database", "none"),
                # No schema can say that bytes are an image, or that a fovea lies within it.
                *("--exclude-checks", "positive_data_acceptance"),
            ],
            capture_output=True,
            text=True,
            cwd=tmp_path,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        reads = server.http.get("/v1/bandwidth", headers={"Authorization": f"Bearer {key}"})
        assert reads.json()["total"]["frames"] > 10
