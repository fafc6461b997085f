import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from foveate.images.writer import encode
from foveate.ledger import Totals
from foveate.server.metrics import Meter
from tests.server.streaming import eventually, open_streams, stream


def metrics(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def test_totals_equal_what_clients_were_told_under_concurrency(server, photo):
    image = encode(photo[:64, :96])

    def post(path, budget):
        reply = server.http.post(path, params={"budget": budget}, content=image)
        return [int(reply.headers.get(f"Foveate-{n}", 0)) for n in ("Pixels-Read", "Glimpses")]

    def watch(budget):
        with stream(server) as client:
            client.ask("open", image, budget=budget)
            client.send("run", pictures="none")
            *glimpses, _ = client.until("done")
            told = [sum(glimpse["pixels_read"] for glimpse in glimpses), len(glimpses)]
            summary = client.ask("close")
        assert [summary["pixels_read"], summary["glimpses"]] == told
        return told

    eventually(lambda: open_streams(server) == 0)
    before = server.http.get("/v1/bandwidth").json()["total"]
    with ThreadPoolExecutor(12) as pool:
        calls = [pool.submit(post, "/v1/reconstruct", 7)]  # refused, so it reads nothing
        for budget in (n / 50 for n in range(2, 22)):
            calls += [
                pool.submit(post, f"/v1/{name}", budget) for name in ("reconstruct", "glimpse")
            ]
            calls.append(pool.submit(watch, budget))
    pixels, glimpses = map(sum, zip(*(call.result() for call in calls), strict=True))
    after = server.http.get("/v1/bandwidth").json()["total"]
    grown = {name: after[name] - before[name] for name in after if isinstance(after[name], int)}
    assert 60 * 64 // 8 <= grown.pop("rows") <= glimpses * 64
    assert grown.pop("operations") > 0
    assert grown == {
        "frames": 60,
        "glimpses": glimpses,
        "samples": pixels,
        "pixels_read": pixels,
        "bytes": 3 * pixels,
        "conversions": 3 * pixels,
        "scene_pixels": 60 * 64 * 96,
        "scene_rows": 60 * 64,
    }
    counters = {sample.name: sample.value for sample in metrics(server)}
    assert counters["foveate_pixels_read_total"] == after["pixels_read"]
    assert counters["foveate_glimpses_total"] == after["glimpses"]


def test_sensor_time_is_given_for_any_link(server, png):
    server.http.post("/v1/reconstruct", content=png)
    total = server.http.get("/v1/bandwidth?rate=1000&exposure=2").json()["total"]
    seconds = total["pixels_read"] / 1000 + 2 * total["glimpses"]
    assert total["sensor"]["seconds"] == pytest.approx(seconds)
    assert total["sensor"]["frame_rate"] == pytest.approx(total["frames"] / seconds)
    assert "rate must be" in server.http.get("/v1/bandwidth?rate=0").json()["detail"]


def test_latencies_are_labelled_by_route_and_never_by_what_a_client_sent(server, png):
    server.http.post("/v1/reconstruct", content=png)
    server.http.get("/made-up")
    server.http.get("/playground/made-up")
    with stream(server) as client:
        client.ask("open", png)
    labels = {(s.name, *sorted(s.labels.values())) for s in metrics(server)}
    assert ("foveate_request_seconds_count", "/v1/reconstruct", "200") in labels
    assert ("foveate_stream_step_seconds_count", "open") in labels
    assert "made-up" not in str(labels)


def test_recent_rates_cover_whole_seconds_and_then_forget():
    async def scenario():
        now = 0.0
        meter = Meter(lambda: now)
        for tick in range(200):
            now = tick / 2
            await meter.add(Totals(1, 2, 50, 50, 1000))
        assert [(await meter.rates(s)).pixels_per_second for s in (1, 10, 60)] == [100] * 3
        now = 105
        assert [(await meter.rates(s)).frames_per_second for s in (1, 10)] == [0, 1]
        assert meter.totals.pixels_read == 200 * 50

    with ThreadPoolExecutor(1) as own_thread:  # a browser's tests keep a loop on the main one
        own_thread.submit(asyncio.run, scenario()).result()
