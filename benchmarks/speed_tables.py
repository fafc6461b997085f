"""The speed benchmarks' result files, as tables."""

from benchmarks.pages import result, table


def episode() -> str:
    times = result("speed")["episode_ms"]
    names = {
        "default 0.1": "`default` at 0.1",
        "default 0.25": "`default` at 0.25",
        "uniform 0.1": "`uniform` at 0.1",
        "resnet": "ResNet-50",
    }
    rows = (
        [text, f"{times[key]:.1f}", f"{times[key] / times['resnet']:.3f}"]
        for key, text in names.items()
    )
    return table(["", "ms", "÷ ResNet-50"], rows)


def interfaces() -> str:
    sizes = result("speed")["interfaces_ms"]
    usual = sizes["224×224"]["library"] / 224**2
    rows = (
        [
            size,
            f"{times['library']:,.1f}",
            f"{times['library'] / times['pixels'] / usual:.2f}",
            f"{times['rest'] / times['library']:.2f}",
            f"{times['command']:,.0f}",
        ]
        for size, times in sizes.items()
    )
    return table(
        ["scene", "library, ms", "time a pixel ÷ that at 224×224", "REST ÷ library", "command, ms"],
        rows,
    )


def footprint() -> str:
    return (
        "`import foveate` takes {import_s:.2f} s. A server returns its first picture "
        "{first_answer_s:.1f} s after it is started, and then idles at\n{idle_mb:.0f} MB. "
        "One 12-megapixel request takes it to a peak of {peak_12mp_mb:.0f} MB."
    ).format_map(result("speed")["footprint"])


def pace() -> str:
    return (
        "{frames_a_second:.0f} frames a second, on one core. The process holds {settled_mb:.0f} MB "
        "at frame 100, and {final_mb:.0f} MB at frame {frames}."
    ).format_map(result("video")["pace"])


def streams() -> str:
    figures = result("streams")
    trip, held, memory = figures["round_trip"], figures["client_held"], figures["memory"]
    rows = [
        ["a glimpse's round trip", f"{trip['stream_ms']:.2f} ms"],
        ["the same glimpse in the library", f"{trip['library_ms']:.2f} ms"],
        [
            "a client-held camera: each glimpse, over the library's time",
            f"{held['extra_ms_a_glimpse']:.2f} ms",
        ],
        [
            "the same, with connecting and closing",
            f"{held['extra_ms_a_glimpse_with_connecting']:.2f} ms",
        ],
        [f"each of {memory['sessions']} open sessions", f"{memory['megabytes_each']:.2f} MB"],
        [
            "a paced session's rate ÷ the rate that it asked for",
            f"{figures['pacing']['ratio']:.3f}",
        ],
    ]
    return table(["", "measured"], rows)


def targeting() -> str:
    figures = result("targeting/speed")
    rows = [
        [
            "a smooth 256×256 glimpse and the Bayesian searcher's step",
            "{search[steps_a_second]:.0f} a second",
        ],
        [
            "the mutual-information map",
            "{information[times_faster]:,.0f} times as fast as scikit-learn, "
            "which was timed on one window in 25",
        ],
        ["1,000 simulated tracks", "{tracks[times_faster]:.0f} times as fast as a FilterPy loop"],
        ["tracking in 768×576 video", "{video[frames_a_second]:.0f} frames a second"],
        [
            "the same, writing the annotated video",
            "{video[annotated_frames_a_second]:.0f} frames a second",
        ],
    ]
    return table(["", "measured"], ([what, text.format_map(figures)] for what, text in rows))


def speed_tables() -> dict[str, str]:
    tables = {
        make.__name__: make() for make in (episode, interfaces, footprint, pace, streams, targeting)
    }
    return {"machine": f"Measured on an {result('speed')['machine']}, with Linux.", **tables}
