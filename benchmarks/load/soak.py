"""A soak: rounds of mixed requests and streams, many of which are cut off.

The clients add up the pixels that they were told were read, and after each round the server's
ledger must agree. When a client vanishes while work is under way, only the server knows how far it
got. So each round makes such calls alone, which must add the library's first few glimpses or none.
"""

import random
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate, count

import foveate
from benchmarks.scenes import SIZES, inference, jpeg_of, scene_of
from benchmarks.timing import resident_megabytes
from foveate.observer.presets import preset_names
from tests.programs import Server, running_server
from tests.server.gauges import held
from tests.server.raw import request, sending
from tests.server.streaming import Stream, eventually, stream

CLIENTS, CALLS = 6, 150


class Soak:
    """Each kind of call gives the pixels that it made the server read."""

    def __init__(self, server: Server) -> None:
        self.server, self.draw = server, random.Random(0)
        self.large = [jpeg_of(*SIZES[size]) for size in ("4000×3000", *["1920×1080"] * 3)]

    def round(self, pool: ThreadPoolExecutor) -> int:
        kinds: list[Callable[[tuple[int, int], random.Random], int]] = [
            *(self.post, self.post, self.infer),
            *(self.watch, self.cut_between_glimpses),
        ]
        calls = [pool.submit(self.ask, "/v1/reconstruct", file) for file in self.large]
        for kind in self.draw.choices(kinds, k=CALLS):
            odd = self.draw.randint(16, 640), self.draw.randint(16, 640)
            size = self.draw.choice([(32, 32), (224, 224), odd])
            calls.append(pool.submit(kind, size, random.Random(self.draw.random())))
        return sum(call.result() for call in calls)

    def ask(self, path: str, body: bytes, headers: dict[str, str] | None = None) -> int:
        reply = self.server.http.post(path, content=body, headers=headers, timeout=None)
        return int(reply.raise_for_status().headers["Foveate-Pixels-Read"])

    def post(self, size: tuple[int, int], draw: random.Random) -> int:
        query = f"preset={draw.choice(preset_names())}&budget={draw.uniform(0.02, 0.5)}"
        return self.ask(f"/v1/reconstruct?{query}", jpeg_of(*size))

    def infer(self, size: tuple[int, int], draw: random.Random) -> int:
        return self.ask(*inference(scene_of(*size), preset=draw.choice(preset_names())))

    def watch(self, size: tuple[int, int], draw: random.Random) -> int:
        with stream(self.server) as client:
            preset, video = draw.choice(preset_names()), draw.random() < 0.5
            client.ask("open", file := jpeg_of(*size), preset=preset, video=video)
            told = []
            for _ in range(2):
                client.send("run", pictures="last")
                told += [reply for reply in client.until("done") if reply["type"] == "glimpse"]
                client.ask("advance", file)
            client.ask("close")
        return sum(glimpse["pixels_read"] for glimpse in told)

    def cut_between_glimpses(self, size: tuple[int, int], draw: random.Random) -> int:
        """It may also leave half a message behind."""
        with stream(self.server) as client:
            client.ask("open", jpeg_of(*size), preset=draw.choice(preset_names()))
            told = [client.ask("look") for _ in range(draw.randint(0, 4))]
            half = b"\x82\xfe\xff\xff" + bytes(30_000)
            client.socket.socket.sendall(half[: draw.choice([0, 3, None])])
            _cut(client)
        return sum(reply["pixels_read"] for reply in told if reply["type"] == "glimpse")

    def cut_in_a_run(self, exposure: float, preset: str) -> set[int]:
        """The pixel counts that the server may have read. A long `exposure` paces the run."""
        with stream(self.server) as client:
            client.ask("open", file := jpeg_of(240, 320), preset=preset, exposure=exposure)
            client.send("run")
            time.sleep(self.draw.uniform(0, 0.05))
            _cut(client)
        costs = [each.readout.cost for each in foveate.reconstruct(file, preset=preset).glimpses]
        return set(accumulate(costs[:1] if exposure else costs, initial=0))

    def hang_up(self, preset: str) -> set[int]:
        """A request counts whole or not at all."""
        file = jpeg_of(240, 320)
        with sending(self.server, request(file, f"preset={preset}")):
            time.sleep(self.draw.uniform(0, 0.05))
        return {0, foveate.reconstruct(file, preset=preset).pixels_read}

    def settled_ledger(self) -> int:
        """Fails if the server goes on holding a session, a job, a byte or a pixel."""
        eventually(lambda: not any(held(self.server).values()))
        return self.server.http.get("/v1/bandwidth").json()["total"]["pixels_read"]


def _cut(client: Stream) -> None:
    client.socket.socket.shutdown(socket.SHUT_RDWR)


def soak(minutes: float) -> dict[str, object]:
    ledger, inexact, memory = 0, 0, {}
    with running_server() as server, ThreadPoolExecutor(CLIENTS) as pool:
        run, start = Soak(server), time.monotonic()
        cuts = [partial(run.cut_in_a_run, 20), partial(run.cut_in_a_run, 0), run.hang_up]
        presets = iter(partial(run.draw.choice, preset_names()), None)
        for rounds in count(1):  # noqa: B007
            told = run.round(pool)
            inexact += (after := run.settled_ledger()) != ledger + told
            ledger = after
            for cut in cuts:
                possible = cut(next(presets))
                inexact += (after := run.settled_ledger()) - ledger not in possible
                ledger = after
            memory[age := round(time.monotonic() - start)] = resident_megabytes(server.process.pid)
            if age >= 60 * minutes:
                break
        left = held(server)["open_streams"]
    return {
        "minutes": minutes,
        "calls": rounds * (CALLS + len(run.large) + len(cuts)),
        "presets": preset_names(),
        "sessions_left": left,
        "pixels_read": ledger,
        "inexact_rounds": inexact,
        "first_minute_mb": next(size for age, size in memory.items() if age >= 60),
        "final_mb": memory[age],
        "mb_by_second": memory,
    }
