"""The tables of docs/acquisition.md and docs/tracking.md."""

from benchmarks.pages import DOCS, Record, fill, records, result, table, with_interval

SEARCHES = (
    *((searcher, "smooth", -14) for searcher in ("bayesian", "mutual-information", "random")),
    *((control, "smooth", -14) for control in ("blind", "evenly binned")),
    ("bayesian", "smooth", -17),
    ("bayesian", "superpixel", -14),
)
"""The searcher, sensor and SNR of each row that the page shows."""

TEMPLATE_COLUMNS = {
    "found": "found within 3 pixels",
    "misplaced": "found elsewhere",
    "found_when_absent": "found when absent",
    "share": "mean read",
    "evenly_binned": "evenly binned, 10%",
    "whole_picture": "whole picture",
}


def templates() -> str:
    rows = (
        (damage, *(f"{scores[key]:.1%}" for key in TEMPLATE_COLUMNS))
        for damage, scores in result("targeting/templates").items()
    )
    return table(("damage", *TEMPLATE_COLUMNS.values()), rows)


def searchers() -> str:
    found = _indexed("acquire-sensors", "searcher", "sensor", "snr_db")

    def row(searcher: str, sensor: str, snr: int) -> tuple[str, ...]:
        record = found[searcher, sensor, str(snr)]
        return (
            f"`{searcher}`",
            "binned" if searcher == "evenly binned" else sensor,
            str(snr).replace("-", "−"),
            *(with_interval(record, key, 0) for key in ("acquired", "acquired_in_3")),
            with_interval(record, "placements", 2, 1),
            f"{float(record['share_a_glimpse']):.1%}",
        )

    scores = "acquired, %", "within 3 placements, %", "placements", "cost of a glimpse"
    return table(("searcher", "sensor", "SNR, dB", *scores), (row(*case) for case in SEARCHES))


def video() -> str:
    results, keys = result("targeting/video"), ("HOTA", "MOTA", "IDF1")
    clips = sorted(results["ours"]["foveated"])

    def cell(run: dict[str, float] | None) -> str:
        return ", ".join(f"{100 * run[key]:.1f}" for key in keys).replace("-", "−") if run else ""

    rows = (
        (rival, camera, *(cell(runs.get(clip)) for clip in clips))
        for rival, cameras in results.items()
        for camera, runs in cameras.items()
    )
    return table(("detector", "camera", *clips), rows)


def bandwidth() -> str:
    found = _indexed("track-bandwidth", "camera", "rule", "variance")
    cameras, rules, _ = (list(dict.fromkeys(keys)) for keys in zip(*found, strict=True))
    rows = (
        (
            camera,
            f"{float(found[camera, rules[0], '1']['relative_bandwidth']):.0%}",
            *(with_interval(found[camera, rule, "1"], "mean_error", 3, 1) for rule in rules),
        )
        for camera in cameras
    )
    return table(("camera", "bandwidth", *rules), rows)


def schedulers() -> str:
    found = _indexed("track-schedulers", "case", "agility", "scheduler")
    names = "round-robin", "uncertainty", "evenly binned"
    rows = (
        (
            case,
            *(f"{float(found[case, '30', name]['mean_error']):.3f}" for name in names),
            with_interval(found[case, "30", "uncertainty"], "saved"),
        )
        for case in dict.fromkeys(case for case, _, _ in found)
    )
    return table(("camera", *names, "saved on round-robin, %"), rows)


def _indexed(name: str, *columns: str) -> dict[tuple[str, ...], Record]:
    """An experiment's records, each under its values in these columns."""
    return {tuple(row[key] for key in columns): row for row in records(f"targeting/{name}")}


def write_pages() -> None:
    fill(DOCS / "acquisition.md", templates, searchers)
    fill(DOCS / "tracking.md", video, bandwidth, schedulers)
