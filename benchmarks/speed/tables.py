"""The speed benchmark's result file, as tables."""

import math

from benchmarks.pages import DOCS, fill, result, table

INTERFACES = ("transform", "REST", "/v2", "stream", "command")
LOAD = 0.7
"""The share of each core that the sizing table plans to use."""


def episode() -> str:
    times = dict(result("speed")["episode_ms"])
    resnet = times.pop("resnet")
    shares = (f"`{key}` {taken / resnet:.2f}" for key, taken in times.items())
    return f"The pass takes {resnet:.0f} ms. Episodes take these shares of it: {', '.join(shares)}."


def large() -> str:
    rows = (
        [name, f"{ms['whole']:.0f}", *(f"{ms[n] / ms['whole']:.2f}" for n in ("skipping", "cores"))]
        for name, ms in result("speed")["large_ms"].items()
    )
    header = ["1920×1080", "whole on one core, ms", "skipping ÷ that", "on two cores"]
    small, large = result("speed")["scaling_ns"].values()
    return (
        f"{table(header, rows)}\n\nAt 12 megapixels, a pixel takes {large / small:.2f} of its time "
        "at 224×224 (`scaling_ns`)."
    )


def interfaces() -> str:
    def cell(times: dict[str, float], name: str) -> str:
        if not (taken := times[name]):
            return "–"
        return f"{taken / 1000:.1f}" if name == "command" else f"{taken / times['library']:.2f}"

    rows = (
        [size, *(cell(cases["`default`"], name) for name in INTERFACES)]
        for size, cases in result("speed")["interfaces_ms"].items()
    )
    return table(["`default`", *INTERFACES[:-1], "command, s"], rows)


def features() -> str:
    def row(case: str) -> list[str]:
        times = [cases[case] for cases in sizes.values()]
        ratios = (
            (taken / each["library"], name)
            for each in times[1:]
            for name in INTERFACES[:-1]
            if (taken := each.get(name))
        )
        worst = "{1} {0:.1f}".format(*max(ratios))
        return [case, *(f"{each['library']:,.1f}" for each in times), worst]

    sizes = result("speed")["interfaces_ms"]
    return table(["library, ms", *sizes, "widest gap"], map(row, sizes["224×224"]))


def throughput() -> str:
    rows = (
        [size, f"{r['library']:,.1f}", f"{r['wrk']:,.1f}", f"{r['wrk'] / r['library']:.2f}"]
        for size, r in result("speed")["throughput"].items()
    )
    return table(["scene", "library, a second", "server, a second", "server ÷ library"], rows)


def footprint() -> str:
    figures = result("speed")["footprint"]
    peaks = (f"{peak:.0f} MB with `{preset}`" for preset, peak in figures["peak_12mp_mb"].items())
    return (
        "`import foveate` takes {import_s:.2f} s. A server returns its first picture "
        "{first_answer_s:.1f} s after it is started, and then idles at\n{idle_mb:.0f} MB. "
        "One 12-megapixel request takes it to a peak of {peaks}."
    ).format(**figures, peaks=", ".join(peaks))


def streams() -> str:
    return (
        "A glimpse's round trip takes {round_trip[stream_ms]:.1f} ms, against "
        "{round_trip[library_ms]:.1f} ms in the library. A client's own camera adds "
        "{client_held[extra_ms_a_glimpse]:.1f} ms a glimpse.\nEach of {memory[sessions]} sessions "
        "holds {memory[megabytes_each]:.1f} MB. A paced one keeps {pacing[ratio]:.1%} of its rate."
    ).format_map(result("speed")["streams"])


def targeting() -> str:
    return (
        "Tracking does {video[frames_a_second]:.0f} frames of 768×576 a second, or "
        "{video[annotated_frames_a_second]:.0f} with the annotated video. The Bayesian searcher "
        "takes {search[steps_a_second]:.0f} steps a second.\nThe mutual-information map is "
        "{information[times_faster]:,.0f} times as fast as scikit-learn's, timed on one window in "
        "25, and simulated tracks {tracks[times_faster]:.0f} times as fast as FilterPy's."
    ).format_map(result("speed")["targeting"])


def sizing() -> str:
    figures = result("speed")
    rows = (
        [name, f"{cost:.1f}", f"{1000 / cost:.0f}"]
        + [math.ceil(rate * cost / 1000 / LOAD) for rate in (100, 1000)]
        for name, cost in figures["sizing_ms"].items()
    )
    header = ["request", "core ms", "a second on a core", "cores for 100 a second", "for 1,000"]
    return (
        f"{table(header, rows)}\n\nThe budget is 0.1, and cores are planned at {LOAD:.0%} load. "
        f"Measured on {figures['machine']}."
    )


def loader() -> str:
    figures = result("speed")
    return (
        "At 224×224, one process gives {one_process:.0f} images a second and two workers "
        "{two_workers:.0f}, which is {efficiency:.0%} of twice\nthat "
        "(`python -m benchmarks speed loader`; {machine})."
    ).format(**figures["loader"], machine=figures["machine"])


def write_pages() -> None:
    makers = (episode, large, interfaces, features, throughput, footprint)
    machine = f"Measured on an {result('speed')['machine']}, with Linux."
    fill(DOCS / "speed.md", *makers, streams, targeting, machine=machine)
    fill(DOCS / "deployment.md", sizing)
    fill(DOCS / "integrations.md", loader)
