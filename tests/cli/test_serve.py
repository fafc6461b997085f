import pytest

from tests.programs import foveate


@pytest.mark.parametrize(
    ("flags", "variables", "cause"),
    [
        (["--workers", "0"], {}, "workers: Input should be greater than 0"),
        ([], {"FOVEATE_MAX_BODY": "plenty"}, "max_body"),
        (["--models", "nowhere"], {}, "cannot open the model"),
        ([], {"FOVEATE_PROVIDER": "Abacus"}, "no execution provider 'Abacus'"),
    ],
)
def test_a_bad_setting_stops_the_server_before_it_listens(flags, variables, cause):
    done = foveate("serve", "--port", 0, *flags, **variables)
    assert done.returncode != 0
    assert cause in done.stderr
