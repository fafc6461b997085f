"""The load benchmark's result file, held to its targets."""

from typing import NamedTuple

from benchmarks.pages import DOCS, fill, result, table


class Target(NamedTuple):
    what: str
    measured: str
    aim: str
    met: bool


def targets() -> list[Target]:
    figures = result("load")
    storm, soak, ending = figures["overload"], figures["soak"], figures["sigterm"]
    refused, given_up = figures["departures"]["refused_seconds"], figures["sigint"]
    times = storm["offered"] / storm["capacity"]
    one, eight = figures["one_large"].values(), figures["eight_large"].values()
    delay = max(each["worst_delay_ms"] for each in one)
    peak = max(each["peak_mb"] for each in eight)
    served = min(each["served"] for each in eight)
    growth = soak["final_mb"] / soak["first_minute_mb"] - 1
    return [
        Target(
            f"224×224 requests at {times:.1f} times the capacity",
            "{right:,} right, {shed:,} 503s, {wrong} other; {share:.0%} of capacity served".format(
                **storm, share=storm["served"] / storm["capacity"]
            ),
            "twelve times; 80% served",
            times >= 12 and storm["served"] >= 0.8 * storm["capacity"] and not storm["wrong"],
        ),
        Target(
            "`/healthz` meanwhile",
            "{health_worst_ms:.0f} ms at worst, of {health_checks}".format(**storm),
            "100 ms",
            storm["health_worst_ms"] <= 100,
        ),
        Target(
            "small requests beside one of 50 megapixels",
            f"held up by {delay:.0f} ms at worst",
            "250 ms",
            delay <= 250 and all(each["served"] for each in one),
        ),
        Target(
            "eight of 50 megapixels at once",
            f"a peak of {peak / 1000:.1f} GB; {served} served, and 503 for the rest",
            "3 GB",
            peak < 3000 and served > 0 and all(e["served"] + e["shed"] == 8 for e in eight),
        ),
        Target(
            "five clients of 12 megapixels hang up",
            f"the next is refused for {refused:.1f} s",
            "2 s",
            refused <= 2,
        ),
        Target(
            "memory in a soak of {minutes:g} minutes and {calls:,} calls".format(**soak),
            "{first_minute_mb:.0f} MB at first, {final_mb:.0f} MB at the end".format(**soak),
            "ten minutes; at most 10% more",
            growth <= 0.1 and soak["minutes"] >= 10,
        ),
        Target(
            "its sessions and its ledger",
            "{sessions_left:.0f} left; wrong at {inexact_rounds} checks".format(**soak),
            "none left; exact",
            not soak["sessions_left"] and not soak["inexact_rounds"],
        ),
        Target(
            "SIGTERM, with {in_flight} requests and runs in flight".format(**ending),
            "{finished} finished; the server ended after {exit_seconds:.1f} s".format(**ending),
            "all finish",
            ending["finished"] == ending["in_flight"],
        ),
        Target(
            "SIGINT, with {timeout} s for too much work".format(**given_up),
            "{shed} of 5 got 503; it ended after {seconds:.1f} s".format(**given_up),
            "{} s".format(given_up["timeout"] + 1),
            given_up["seconds"] <= given_up["timeout"] + 1
            and given_up["served"] + given_up["shed"] == 5,
        ),
    ]


def write_pages() -> None:
    rows = (
        [each.what, each.measured + ("" if each.met else f"; **the aim is {each.aim}**")]
        for each in targets()
    )
    text = table(["", "measured"], rows)
    fill(DOCS / "deployment.md", load=f"{text}\n\nMeasured on {result('load')['machine']}.")
