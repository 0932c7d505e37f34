"""Ranks texts by how close they are in meaning to another."""

from robomem.reasoning.trained.case import Case


def by_similarity(case: Case, wanted: str, texts: list[str]) -> list[tuple[float, str]]:
    """Return each text with its cosine to `wanted`, the closest first."""
    asked, *known = case.models("text").embed_texts([wanted, *texts])
    return sorted(zip(map(asked.cosine, known), texts, strict=True), reverse=True)
