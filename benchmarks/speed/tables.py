"""The speed benchmark's result file, as tables."""

import math

from benchmarks.pages import DOCS, fill, result, table

INTERFACES = ("transform", "REST", "/v2", "stream", "command")
LOAD = 0.7
"""The share of each core that the sizing table plans to use."""


def episode() -> str:
    times = result("speed")["episode_ms"]

    def label(key: str) -> str:
        return "ResNet-50" if key == "resnet" else "`{}`{}{}".format(*key.partition(" "))

    rows = (
        [label(key).replace(" ", " at "), f"{taken:.1f}", f"{taken / times['resnet']:.3f}"]
        for key, taken in times.items()
    )
    return table(["", "ms", "÷ ResNet-50"], rows)


def large() -> str:
    rows = (
        [name, f"{ms['whole']:.0f}", *(f"{ms[n] / ms['whole']:.2f}" for n in ("skipping", "cores"))]
        for name, ms in result("speed")["large_ms"].items()
    )
    return table(["1920×1080", "whole on one core, ms", "skipping ÷ that", "on two cores"], rows)


def targets() -> str:
    figures = result("speed")
    small, sizes = figures["interfaces_ms"]["224×224"]["`default`"], figures["scaling_ns"]
    shares = {size: r["wrk"] / r["library"] for size, r in figures["throughput"].items()}
    rest, served, tiny = small["REST"] / small["library"], shares["224×224"], shares["32×32"]
    scale = sizes["4000×3000"] / sizes["224×224"]
    peak = figures["footprint"]["peak_12mp_mb"]["default"]
    rows = [
        ("REST ÷ the library, at 224×224", f"{rest:.2f}", "at most 1.7", rest <= 1.7),
        ("rate under `wrk` ÷ the library's", f"{served:.2f}", "at least 0.85", served >= 0.85),
        ("the same at 32×32", f"{tiny:.2f}", "at least 0.5", tiny >= 0.5),
        ("time a pixel at 12 megapixels ÷ at 224×224", f"{scale:.2f}", "at most 1.3", scale <= 1.3),
        ("a server's peak with 12 megapixels", f"{peak:.0f} MB", "under 600 MB", peak < 600),
    ]
    marked = ([*row, "yes" if met else "**no**"] for *row, met in rows)
    return table(["`default`", "measured", "target", "met"], marked)


def interfaces() -> str:
    def cell(times: dict[str, float | None], name: str) -> str:
        if not (taken := times.get(name)):
            return "–" if name in times else ""
        return f"{taken / 1000:.1f}" if name == "command" else f"{taken / times['library']:.2f}"

    header = ["", "library, ms", *INTERFACES[:-1], "command, s"]
    sections = []
    for size, cases in result("speed")["interfaces_ms"].items():
        rows = (
            [case, f"{times['library']:,.1f}", *(cell(times, name) for name in INTERFACES)]
            for case, times in cases.items()
        )
        sections.append(f"### {size}\n\n{table(header, rows)}")
    return "\n\n".join(sections)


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
    rows = {
        "a glimpse's round trip": "{round_trip[stream_ms]:.2f} ms",
        "the same glimpse in the library": "{round_trip[library_ms]:.2f} ms",
        "a client-held camera: each glimpse, over the library's time": (
            "{client_held[extra_ms_a_glimpse]:.2f} ms"
        ),
        "the same, with connecting and closing": (
            "{client_held[extra_ms_a_glimpse_with_connecting]:.2f} ms"
        ),
        "each of {memory[sessions]} open sessions": "{memory[megabytes_each]:.2f} MB",
        "a paced session's rate ÷ the rate that it asked for": "{pacing[ratio]:.3f}",
    }
    return table(["", "measured"], rows.items()).format_map(result("speed")["streams"])


def targeting() -> str:
    rows = {
        "a smooth 256×256 glimpse and the Bayesian searcher's step": (
            "{search[steps_a_second]:.0f} a second"
        ),
        "the mutual-information map": (
            "{information[times_faster]:,.0f} times as fast as scikit-learn, "
            "which was timed on one window in 25"
        ),
        "1,000 simulated tracks": "{tracks[times_faster]:.0f} times as fast as a FilterPy loop",
        "tracking in 768×576 video": "{video[frames_a_second]:.0f} frames a second",
        "the same, writing the annotated video": (
            "{video[annotated_frames_a_second]:.0f} frames a second"
        ),
    }
    return table(["", "measured"], rows.items()).format_map(result("speed")["targeting"])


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
    makers = (targets, episode, large, interfaces, throughput, footprint, streams, targeting)
    machine = f"Measured on an {result('speed')['machine']}, with Linux."
    fill(DOCS / "speed.md", *makers, machine=machine)
    fill(DOCS / "deployment.md", sizing)
    fill(DOCS / "integrations.md", loader)
