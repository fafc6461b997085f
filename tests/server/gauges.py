"""What a server says that it holds."""

from prometheus_client.parser import text_string_to_metric_families


def held(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {
        family.name.removeprefix("foveate_"): family.samples[0].value
        for family in families
        if family.type == "gauge" and family.name.startswith("foveate_")
        if not family.name.endswith("_created")
    }
