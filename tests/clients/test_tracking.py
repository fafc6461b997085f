import os
import sys
from dataclasses import replace

import pytest

import foveate_client
from foveate import Camera
from foveate.targeting.video import track_video
from tests.programs import running_server
from tests.targeting.clips import BACKGROUND, crossing


class Unnumbered(Camera):
    """Like a real camera, it need not say which frame a glimpse is of."""

    def read(self, readout):
        return replace(super().read(readout), frame=0)


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("options", [{}, {"budget": 0.05, "preset": "uniform"}])
def test_a_session_gives_the_librarys_tracks_and_is_counted(client, held, options):
    frames = list(crossing(12))
    expected, camera = list(track_video(frames, **options)), Unnumbered(frames[0])
    before = client.bandwidth().total
    with client.session(camera if held else frames[0], track=True, **options) as session:
        found = [session.track()]
        for frame in frames[1:]:
            camera.advance(frame)
            session.advance(None if held else frame)
            found.append(session.track())
        assert session.track() == found[-1]  # and reads nothing more
    assert found == expected
    assert found[-1].sightings
    counted = client.bandwidth().total.pixels_read - before.pixels_read
    assert counted == session.summary.pixels_read == sum(len(f.glimpse.samples) for f in expected)


def test_senseless_options_are_named(client):
    with (
        pytest.raises(foveate_client.InvalidError, match="tracking preset 'smooth'"),
        client.session(BACKGROUND, preset="smooth", track=True),
    ):
        pass
    with (
        client.session(BACKGROUND) as session,
        pytest.raises(foveate_client.InvalidError, match="track=True"),
    ):
        session.track()


def test_a_server_without_the_extra_names_it_and_serves_the_rest(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules.update(scipy=None)")
    with (
        running_server(PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path])) as server,
        foveate_client.Client(server.url) as client,
    ):
        with (
            pytest.raises(foveate_client.ServiceError, match="'targeting' extra"),
            client.session(BACKGROUND, track=True),
        ):
            pass
        assert client.reconstruct_from(Camera(BACKGROUND)).pixels_read
