import subprocess
import sys

import pytest

from tests.programs import foveate


@pytest.mark.parametrize(
    ("flags", "variables", "cause"),
    [
        (["--workers", "0"], {}, "workers: Input should be greater than 0"),
        ([], {"FOVEATE_MAX_BODY": "plenty"}, "max_body"),
        (["--api-key", ""], {}, "api_key: it is empty"),
        ([], {"FOVEATE_APIKEY": "sesame"}, "the nearest is FOVEATE_API_KEY"),
        (["--plugins", "nowhere"], {}, "cannot import the plugin 'nowhere'"),
        (["--models", "nowhere"], {}, "holds no models"),
        ([], {"FOVEATE_PROVIDER": "Abacus"}, "no execution provider 'Abacus'"),
    ],
)
def test_a_bad_setting_stops_the_server_before_it_listens(flags, variables, cause):
    done = foveate("serve", "--port", 0, *flags, **variables)
    assert done.returncode != 0
    assert cause in done.stderr


def test_the_help_explains_the_settings_file():
    assert "FOVEATE_*=" in foveate("serve", "--help").stdout


def test_the_first_worker_can_start_before_the_web_framework_is_imported():
    code = "import foveate.cli.main, foveate.server.service, sys; print('fastapi' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_importing_the_server_loads_nothing_that_only_some_requests_need():
    code = "import foveate.server.app, sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "fastapi" in loaded
    assert not loaded & {"av", "cv2", "httpx2", "matplotlib", "ray", "rich", "scipy", "torch"}
