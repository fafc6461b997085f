"""What a stream costs beside the library, on loopback."""

import asyncio
import time
from contextlib import AsyncExitStack
from itertools import cycle

import foveate
from benchmarks.scenes import scene_of
from benchmarks.timing import milliseconds, resident_megabytes
from foveate.arrays import Picture
from foveate.episode import run
from foveate.images.writer import encode
from foveate_client import AsyncClient, Client
from tests.programs import Server, running_server

SIDE, SESSIONS, LOOKS, EPISODES, RATE = 224, 200, 400, 40, 5000


def round_trip(client: Client, scene: Picture) -> dict[str, float]:
    """A glimpse at a moving fovea, from the client's call to its parsed `Glimpse`."""
    foveae = cycle(foveate.Fovea(20 + 37 * n % 180, 20 + 53 * n % 180) for n in range(49))
    camera, observer = foveate.Camera(scene), foveate.Observer(SIDE, SIDE)
    with client.session(scene) as steered, client.session(scene) as spent:
        spent.run()
        times = milliseconds(
            {
                "library_ms": lambda: observer.see(camera.read(observer.readout_at(next(foveae)))),
                "stream_ms": lambda: steered.look(next(foveae)),
                "empty_message_ms": spent.look,
            },
            LOOKS,
        )
    return {**times, "ratio": times["stream_ms"] / times["library_ms"]}


def client_held(client: Client, scene: Picture) -> dict[str, float]:
    """A whole episode with the camera on the client's side."""
    camera = foveate.Camera(scene)
    glimpses = len(run(camera, foveate.Observer(SIDE, SIDE)).glimpses)
    with client.session(camera) as session:

        def next_frame() -> None:
            camera.advance(scene)
            session.advance()
            session.run()

        times = milliseconds(
            {
                "library_ms": lambda: foveate.reconstruct(scene),
                "open_session_ms": next_frame,
                "with_connecting_ms": lambda: client.reconstruct_from(foveate.Camera(scene)),
            },
            EPISODES,
        )
    library = times["library_ms"]
    return {
        **times,
        "glimpses": glimpses,
        "ratio": times["open_session_ms"] / library,
        "extra_ms_a_glimpse": (times["open_session_ms"] - library) / glimpses,
        "extra_ms_a_glimpse_with_connecting": (times["with_connecting_ms"] - library) / glimpses,
    }


def pacing(client: Client, scene: Picture) -> dict[str, float]:
    with client.session(scene, rate=RATE) as session:
        start = time.perf_counter()
        reached = session.run().pixels_read / (time.perf_counter() - start)
    return {"asked_pixels_per_second": RATE, "reached": reached, "ratio": reached / RATE}


async def memory(server: Server, scene: Picture) -> dict[str, float]:
    """The server's growth with sessions that have read their scenes down to single pixels."""
    file = encode(scene)
    async with AsyncClient(server.url) as client, AsyncExitStack() as sessions:
        await client.reconstruct(file)
        before = resident_megabytes(server.process.pid)
        for _ in range(SESSIONS):
            session = await sessions.enter_async_context(client.session(file))
            await session.look(foveate.Fovea(100, 100))
            await session.run()
        grown = resident_megabytes(server.process.pid) - before
        return {"sessions": SESSIONS, "megabytes_each": grown / SESSIONS}


def streams() -> dict[str, dict[str, float]]:
    scene = scene_of(SIDE, SIDE, photo=1)
    with running_server() as server, Client(server.url) as client:
        return {
            "memory": asyncio.run(memory(server, scene)),
            "round_trip": round_trip(client, scene),
            "client_held": client_held(client, scene),
            "pacing": pacing(client, scene),
        }
