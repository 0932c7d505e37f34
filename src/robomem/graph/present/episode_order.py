"""Joins each episode of a memory to the one that starts after it, with `NEXT`."""

from datetime import datetime, timezone

from robomem.graph.linking import Run

# As in `remote_history`, each bound is a plain variable, so that the index seek uses it.
_EPISODES = """MATCH (n:Record) USING INDEX n:Record(memory, type, time)
  WHERE n.memory = memory AND n.type = 'episode'"""
_RELINK = f"""
WITH $q.memory AS memory, $q.since AS since, $q.until AS until
OPTIONAL CALL (memory, since) {{
  {_EPISODES} AND n.time < since
  RETURN n.time AS before ORDER BY n.memory DESC, n.type DESC, n.time DESC LIMIT 1
}}
OPTIONAL CALL (memory, until) {{
  {_EPISODES} AND n.time > until
  RETURN n.time AS after ORDER BY n.memory, n.type, n.time LIMIT 1
}}
WITH memory, until, coalesce(before, since) AS first, coalesce(after, until) AS last
{_EPISODES} AND n.time >= first AND n.time <= last
WITH until, n ORDER BY n.time, n.id
WITH until, collect(n) AS chain
UNWIND range(0, size(chain) - 1) AS i
WITH until, chain[i] AS episode, chain[i + 1] AS following WHERE episode.time <= until
CALL (episode, following) {{
  MATCH (episode)-[old:NEXT]->(other) WHERE following IS NULL OR other <> following
  DELETE old
}}
WITH episode, following WHERE following IS NOT NULL
MERGE (episode)-[:NEXT]->(following)
"""


def relink_episodes(run: Run, memory: str, since: datetime, until: datetime) -> None:
    """Repair the chain after episodes that start from `since` to `until` came or went."""
    since, until = since.astimezone(timezone.utc), until.astimezone(timezone.utc)
    run(_RELINK, memory=memory, since=since, until=until)
