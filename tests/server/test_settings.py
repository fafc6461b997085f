import traceback

import pytest

from foveate.cli.serve import serve
from foveate.errors import FoveateError
from foveate.server import app, service
from foveate.server.settings import MIB, Settings

CLEAN = "# ours\nFOVEATE_API_KEY=ses#ame\nFOVEATE_IDLE_TIMEOUT=2.5\nOTHER_PROGRAM=café\n"


@pytest.fixture
def settings_of(tmp_path, monkeypatch):
    """The settings that the command would serve with, given this file and these flags."""

    def settings(content=None, **flags):
        served, path = [], tmp_path / "foveate.env"
        monkeypatch.setattr(service, "Service", lambda settings: settings)
        monkeypatch.setattr(app, "serve", served.append)
        path.write_bytes(content or b"")
        serve(None if content is None else path, **flags)
        return served[0]

    return settings


def test_the_defaults_are_the_stated_limits():
    settings = Settings()
    assert (settings.host, settings.max_body, settings.max_pixels) == ("127.0.0.1", 32 * MIB, 50e6)
    assert (settings.max_streams, settings.idle_timeout, settings.upload_timeout) == (256, 60, 30)
    assert settings.shutdown_timeout == 20


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-16", "cp1252")),
        CLEAN.removeprefix("# ours\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("=", " = ").replace("\n", "  \n\n").lower().encode(),
        b"export FOVEATE_API_KEY='ses#ame' # why\nFOVEATE_IDLE_TIMEOUT=\"2.5\"\nFOVEATE_PORT=",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_settings(settings_of, content):
    assert settings_of(content) == Settings(api_key="ses#ame", idle_timeout=2.5)


def test_a_flag_wins_over_a_variable_and_that_over_the_file(settings_of, monkeypatch):
    monkeypatch.setenv("FOVEATE_PORT", "2")
    monkeypatch.setenv("FOVEATE_MAX_JOBS", "2")
    settings = settings_of(b"FOVEATE_PORT=1\nFOVEATE_MAX_JOBS=1\nFOVEATE_WORKERS=1", port=3)
    assert (settings.workers, settings.max_jobs, settings.port) == (1, 2, 3)


@pytest.mark.parametrize("mean", ["[0.1, 0.2, 0.3]", "0.1,0.2,0.3", "0.1 0.2 0.3", "(.1, .2, .3)"])
def test_a_colour_is_three_numbers_however_they_are_listed(monkeypatch, mean):
    monkeypatch.setenv("FOVEATE_CLASSIFIER_MEAN", mean)
    assert Settings().classifier_mean == (0.1, 0.2, 0.3)


def test_a_key_loses_the_line_end_that_a_secrets_file_gave_it(monkeypatch):
    monkeypatch.setenv("FOVEATE_API_KEY", "sesame\r\n")
    assert Settings().api_key == "sesame"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no settings"),
        ("api_key=sesame", "holds no settings"),
        ("FOVEATE_PORT=1\n\nFOVEATE_APIKEY=sesame", "line 3: 'FOVEATE_APIKEY' is not a setting"),
        ("FOVEATE_PORT=1\nFOVEATE_API_KEY", "line 2: expected NAME=VALUE"),
        ("FOVEATE_API_KEY:sesame==", "line 1: 'FOVEATE_API_KEY' is not a setting"),
        ("FOVEATE_PORT=1\n$env:FOVEATE_API_KEY=sesame", "line 2: .* is not a setting"),
        ("FOVEATE_API_KEY=", "api_key: it is empty"),
        ("foveate_api_key=' '", "api_key: it is empty"),
        ("FOVEATE_API_KEY= # fill in", "api_key: it is empty"),
        ("FOVEATE_ALLOWED_HOSTS=https://example.com", "foveate.example.com"),
        ("FOVEATE_PORT=1\nFOVEATE_API_KEY: sesame", "line 2: expected NAME=VALUE"),
        ('FOVEATE_API_KEY="sesame', "line 1: expected NAME=VALUE"),
        ("FOVEATE_API_KEY=“sesame”", "api_key: it must be printable ASCII"),
        ("FOVEATE_IDLE_TIMEOUT=2,5", "idle_timeout: .* got '2,5'"),
        ("FOVEATE_CLASSIFIER_TIMEOUT=inf", "finite"),
        ("FOVEATE_CLASSIFIER_STD=0.5", "three numbers"),
        ("FOVEATE_CLASSIFIER_MEAN=0,0,nan", "classifier_mean: .*finite"),
        ("FOVEATE_ORIGINS=example.com", "https://example.com"),
    ],
)
def test_a_setting_that_would_be_lost_is_named_and_the_key_is_not(settings_of, content, cause):
    with pytest.raises(FoveateError, match=cause) as refused:
        settings_of(content.encode())
    assert "sesame" not in str(refused.value)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(FoveateError, match="cannot open"):
        serve(tmp_path / "absent.env")


def test_a_key_in_a_file_is_taken_as_it_is_written(settings_of):
    assert settings_of(b"FOVEATE_API_KEY=ses${am}e").api_key == "ses${am}e"


def test_a_file_of_blanks_gives_the_defaults(settings_of):
    assert settings_of(b"FOVEATE_PORT=") == Settings()


def test_a_blank_host_does_not_mean_every_interface(settings_of, monkeypatch):
    monkeypatch.setenv("FOVEATE_HOST", " ")
    assert settings_of().host == "127.0.0.1"
    with pytest.raises(FoveateError, match="host"):
        settings_of(host="")


def application(args):
    """Ray's builder. Ray warns as it is imported, which `importorskip` lets pass."""
    return pytest.importorskip("foveate.integrations.ray_serve").application(args)


def refusal(start, cause):
    """All that Python would print about the error, less the lines of this file."""
    with pytest.raises(ValueError, match=cause) as refused:
        start()
    return "".join(traceback.format_exception(refused.value.with_traceback(None)))


@pytest.mark.parametrize("way", ["command", "ray"])
@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("FOVEATE_API_KEY", "", "it is empty"),
        ("foveate_api_key", " \n", "it is empty"),
        ("FOVEATE_API_KEY", "sesame\N{EN DASH}", "printable ASCII"),
        ("FOVEATE_APIKEY", "sesame", "'FOVEATE_APIKEY' is not .* nearest is FOVEATE_API_KEY"),
        ("foveate_key", "sesame", "nearest is FOVEATE_API_KEY"),
        ("FOVEATE-API-KEY", "sesame", "nearest is FOVEATE_API_KEY"),
        ("FOVEAT_API_KEY", "sesame", "nearest is FOVEATE_API_KEY"),
        ("FOVEATE_API_KEY_FILE", "/run/sesame", "nearest is FOVEATE_API_KEY"),
        ("FOVEATE_SERVICE_KEY", "sesame", "is not a setting"),
        ("FOVEATE_ENV_FILE", "sesame.env", "is not a setting"),
        ("Foveate_Orgins", "", "nearest is FOVEATE_ORIGINS"),
    ],
)
def test_an_empty_key_or_a_misspelt_variable_stops_every_way_to_start(
    settings_of, monkeypatch, way, variable, value, cause
):
    ways = {"command": settings_of, "ray": lambda: application({})}
    monkeypatch.setenv(variable, value)
    assert "sesame" not in refusal(ways[way], cause)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"api_key": ""}, "it is empty"),
        ({"api_key": None}, "it is empty"),  # YAML's reading of `api_key:`
        ({"api_key": ["sesame"]}, "printable ASCII"),
        ({"apikey": "sesame"}, "apikey"),
        ({"api_key": "sesame", "port": -1}, "port"),
    ],
)
def test_a_ray_config_is_held_to_the_same_rules(args, cause):
    assert "sesame" not in refusal(lambda: application(args), cause)


@pytest.mark.parametrize("name", ["FOVEATE", "FOVEATE_CLASSIFIER", "FOVEATE_API_2"])
def test_the_variables_of_a_kubernetes_service_or_docker_link_change_nothing(
    settings_of, monkeypatch, name
):
    expected = settings_of(b"FOVEATE_PORT=9000")
    for suffix, value in {
        "SERVICE_HOST": "10.0.0.11",
        "SERVICE_PORT": "80",
        "SERVICE_PORT_HTTP_METRICS": "80",
        "PORT": "tcp://10.0.0.11:80",
        "PORT_80_TCP": "tcp://10.0.0.11:80",
        "PORT_80_TCP_PROTO": "tcp",
        "PORT_80_TCP_PORT": "80",
        "PORT_53_UDP_ADDR": "10.0.0.11",
        "NAME": "/web/foveate",
        "ENV_FOVEATE_HOST": "0.0.0.0",
    }.items():
        monkeypatch.setenv(f"{name}_{suffix}", value)
    monkeypatch.setenv("MY_FOVEATE_API_KEY", "another program's")
    assert settings_of(b"FOVEATE_PORT=9000") == expected
    assert (Settings().port, Settings().api_key) == (8000, None)
