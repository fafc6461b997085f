import json

import numpy as np
import pytest

import foveate
import foveate_weights
from foveate import evaluation
from foveate.observer.policies import centre
from tests.integrations import networks
from tests.programs import foveate as command


def test_the_shipped_policy_as_a_file_is_the_default(scenes):
    policy = foveate.load_policy(foveate_weights.FOLDER / "policy.onnx")
    ours, theirs = foveate.reconstruct(scenes[0]), foveate.reconstruct(scenes[0], policy=policy)
    assert theirs.glimpses == ours.glimpses


def test_an_agent_spends_the_budget_where_it_prefers(photo, tmp_path):
    policy = foveate.load_policy(networks.corner_agent(tmp_path / "agent.onnx"))
    _, *details = foveate.reconstruct(photo, policy=policy).glimpses
    read = np.any([glimpse.draw() for glimpse in details], (0, 3))
    assert read[:112, 112:].sum() == read.sum() > 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("nowhere:policy", "cannot load the policy"),
        ("nowhere.onnx", "cannot open the model"),
        (lambda canvas: [np.zeros(3)], r"to give \[\(3, 8, 8\)"),
        (lambda canvas: [worth * np.nan for worth in centre(canvas)], "NaN"),
        (lambda canvas: 1 / 0, "ZeroDivisionError"),
        (foveate.AgentPolicy(lambda picture: [1, 2, 3]), "square grid"),
    ],
)
def test_a_bad_policy_is_named(scenes, source, cause):
    with pytest.raises(foveate.FoveateError, match=cause):
        foveate.reconstruct(scenes[0], policy=foveate.load_policy(source))


def test_the_command_measures_a_policy_from_the_users_folder(folder, tmp_path):
    (tmp_path / "mine.py").write_text("from foveate.observer.policies import centre as look")
    classifier = networks.colours(tmp_path / "colours.onnx")
    flags = ("--classifier", classifier, "--policy", "mine:look", "--limit", 2, "--json")
    done = command("evaluate", folder, *flags, cwd=tmp_path, PYTHONSAFEPATH="1")
    mine, shipped = (
        json.loads(evaluation.evaluate(folder, classifier, policy=policy, limit=2).to_json())[
            "rows"
        ]
        for policy in (centre, None)
    )
    assert json.loads(done.stdout)["rows"] == mine != shipped
