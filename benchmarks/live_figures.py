"""The live benchmark's figures, from its samples, questions and final list of entities."""

from collections import Counter

import numpy as np

NODES = ("vision", "hearing", "memory", "reasoner")
#: Models that load at first need have done so by this share of the run.
_SETTLED_SHARE = 1 / 3


def latencies(questions):
    """Percentiles are of those that became answerable; the rest are counted."""
    seconds = [each.latency_s for each in questions if each.latency_s is not None]
    figures = {"scripted": len(questions), "never_answerable": len(questions) - len(seconds)}
    for limit_s in (1, 2, 5):
        figures[f"within_{limit_s}_s"] = sum(each <= limit_s for each in seconds)
    figures["within_1_s_share"] = figures["within_1_s"] / len(questions) if questions else None
    for name, rank in (("p50_s", 50), ("p90_s", 90), ("p95_s", 95), ("max_s", 100)):
        figures[name] = float(np.percentile(seconds, rank)) if seconds else None
    return figures


def resources(samples):
    """Each sample has `time_s`, `disk_mb` by part, `backlog` by queue, and by node `cpu_s`,
    `background_s` and `pss_mb`.
    """
    first, last = samples[0], samples[-1]
    span_s = last["time_s"] - first["time_s"]
    cores, background = (
        {node: (last[key][node] - first[key][node]) / span_s for node in NODES}
        for key in ("cpu_s", "background_s")
    )
    settled = [s for s in samples if s["time_s"] >= _SETTLED_SHARE * last["time_s"]]
    settled = settled if len(settled) > 1 else samples
    pss_mb = [sum(sample["pss_mb"].values()) for sample in samples]

    def slope_an_hour(values):
        return float(3600 * np.polyfit([s["time_s"] for s in settled], values, 1)[0])

    pss_slope = slope_an_hour(pss_mb[-len(settled) :])
    settled_hours = (last["time_s"] - settled[0]["time_s"]) / 3600
    disk = {part: slope_an_hour([s["disk_mb"][part] for s in settled]) for part in last["disk_mb"]}
    return {
        "cores": sum(cores.values()),
        "required_cores": sum(cores.values()) - sum(background.values()),
        "background_cores": sum(background.values()),
        "required_cores_by_node": {node: cores[node] - background[node] for node in NODES},
        "background_cores_by_node": background,
        "pss_mb": float(np.mean(pss_mb)),
        "pss_peak_mb": max(pss_mb),
        "pss_mb_by_node": {n: float(np.mean([s["pss_mb"][n] for s in samples])) for n in NODES},
        "pss_mb_an_hour": pss_slope,
        "pss_growth_share": pss_slope * settled_hours / float(np.mean(pss_mb[-len(settled) :])),
        "disk_mb_an_hour": sum(disk.values()),
        "disk_mb_an_hour_by_part": disk,
        "backlog": last["backlog"],
        "longest_backlog": {q: max(s["backlog"][q] for s in samples) for q in last["backlog"]},
    }


def duplicates(entities, corridor, sentences, began_s):
    """Entities beyond one for each labelled object, face and voice of the script."""
    placed = [each for each in entities if each.kind == "object" and each.position.valid]
    points = [(each.label, each.position.pose.pose.position) for each in placed]
    claims = corridor.claims((label, (at.x, at.y, at.z)) for label, at in points)
    large = [thing for thing in corridor.things if thing.is_large]
    unlabelled = claims.pop(None, 0)
    people = [entity for entity in entities if entity.kind == "person"]
    shown_s = began_s + corridor.all_faces_shown_s
    speakers = len({sentence.speaker for sentence in sentences})
    counts = {
        "objects": claims.total() - len(claims),
        "faces": sum(bool(each.faces) and each.first_seen.sec > shown_s for each in people),
        "voices": max(sum(bool(each.voices) for each in people) - speakers, 0),
    }
    return {
        "entities": dict(Counter(entity.kind for entity in entities)),
        "objects_in_the_end_share": sum(thing in claims for thing in large) / max(len(large), 1),
        "objects_without_label": unlabelled,
        "duplicates": counts,
        "duplicates_an_hour": 3600 * sum(counts.values()) / corridor.duration_s,
    }
