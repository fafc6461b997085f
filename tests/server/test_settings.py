import pytest

from foveate.cli.serve import serve
from foveate.errors import FoveateError
from foveate.server import app
from foveate.server.settings import MIB, Settings

CLEAN = "# ours\nFOVEATE_API_KEY=ses#ame\nFOVEATE_IDLE_TIMEOUT=2.5\nOTHER_PROGRAM=café\n"


@pytest.fixture
def settings_of(tmp_path, monkeypatch):
    """The settings that the command would serve with, given this file and these flags."""

    def settings(content=None, **flags):
        served, path = [], tmp_path / "foveate.env"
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
