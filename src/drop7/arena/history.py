"""The finished runs, comparisons and experiments recorded in a store."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, NamedTuple

from drop7.arena.comparison import DEFAULT_BOOTSTRAP_SEEDS, Comparison
from drop7.arena.luck_key import get_luck_network
from drop7.arena.results import Run, RunAccumulator
from drop7.arena.store import Store
from drop7.display.tables import Renderable, Table
from drop7.errors import Drop7Error
from drop7.game import Rules
from drop7.stats.sequential import StoppingRule

type Blocks = Sequence[Table | str]


class Section(NamedTuple):
    """One set of games, such as a stage of an experiment, and its gate results."""

    result: Run | Comparison
    title: str = ""
    gates: Blocks = ()

    @property
    def runs(self) -> Sequence[Run]:
        return self.result.runs if isinstance(self.result, Comparison) else [self.result]


def record_run(
    store: Store, sections: Sequence[Section], title: str = "", opening: Blocks = (), end: str = ""
) -> None:
    """Add an entry that references the games of `sections`. Statistics are computed on load.

    `opening` and `end` are the text shown before and after the sections.
    """
    title = title or " against ".join(run.policy for run in sections[0].runs)
    variant = sections[0].runs[0].rules.variant if sections else ""
    document = {
        "title": f"{title} ({variant})" if variant else title,
        "opening": _serialize_blocks(opening),
        "sections": list(map(_serialize_section, sections)),
        "conclusion": end,
    }
    store.add_run(json.dumps(document))


@dataclass(frozen=True, repr=False)
class StoredRun(Renderable):
    """An entry of `drop7 runs`. Its games are loaded from `store` on demand."""

    id: int
    finished: datetime
    document: dict[str, Any]
    store: Store

    @property
    def title(self) -> str:
        return str(self.document["title"])

    @property
    def opening(self) -> Blocks:
        return _deserialize_blocks(self.document["opening"])

    @property
    def conclusion(self) -> str:
        return str(self.document["conclusion"])

    def load_sections(self) -> list[Section]:
        return [
            Section(
                self._load_result(section), section["title"], _deserialize_blocks(section["gates"])
            )
            for section in self.document["sections"]
        ]

    def get_summary(self) -> dict[str, Any]:
        """Return its row of `drop7 runs`: `games` sums over policies, and `seed` is the first."""
        sections = self.document["sections"]
        return {
            "id": self.id,
            "finished": self.finished.isoformat(timespec="seconds"),
            "title": self.title,
            "games": sum(section["games"] * len(section["arms"]) for section in sections),
            "seed": sections[0]["seed"] if sections else None,
            "luck_network": get_luck_network(
                next((section["luck"] for section in sections if section["luck"]), None)
            ),
        }

    def render_blocks(self) -> Blocks:
        section_blocks = [
            block
            for section in self.load_sections()
            for block in (section.title, *section.result.render_blocks(), *section.gates)
        ]
        return [block for block in (*self.opening, *section_blocks, self.conclusion) if block]

    def _load_result(self, section: dict[str, Any]) -> Run | Comparison:
        seeds, runs = range(section["seed"], section["seed"] + section["games"]), []
        for name, policy_id in section["arms"]:
            accumulator = RunAccumulator.from_store(self.store, policy_id, seeds, section["luck"])
            if not accumulator.moves.all():
                raise self.store.make_corruption_error(f"run {self.id} has lost some games")
            runs.append(Run(name, Rules(**section["rules"]), accumulator, 0, self.store, policy_id))
        stopping = StoppingRule(**section["stopping"]) if section["stopping"] else None
        return (
            Comparison(runs, stopping, tuple(section.get("bootstrap", DEFAULT_BOOTSTRAP_SEEDS)))
            if len(runs) > 1
            else runs[0]
        )


def stored_runs(store: Store | None = None) -> list[StoredRun]:
    """Return every entry of `store`, ordered by its latest finish time."""
    store = store or Store()
    return [
        StoredRun(
            run_id, datetime.fromtimestamp(time_ns / 1e9).astimezone(), json.loads(text), store
        )
        for run_id, time_ns, text in store.list_runs()
    ]


def find_runs(store: Store, ids: Sequence[int]) -> list[StoredRun]:
    """Return the entries with the given `ids`, or the latest entry if `ids` is empty."""
    runs_by_id = {run.id: run for run in stored_runs(store)}
    if not runs_by_id:
        raise Drop7Error(f"the store {store.path} has no finished runs")
    if missing_ids := [run_id for run_id in ids if run_id not in runs_by_id]:
        raise Drop7Error(f"there is no run {missing_ids[0]}: 'drop7 runs' lists them")
    return [runs_by_id[run_id] for run_id in ids or list(runs_by_id)[-1:]]


def _serialize_section(section: Section) -> dict[str, Any]:
    first_run, stopping = section.runs[0], getattr(section.result, "stopping", None)
    bootstrap_seeds = getattr(section.result, "bootstrap_seeds", DEFAULT_BOOTSTRAP_SEEDS)
    return {
        "title": section.title,
        "arms": [(run.policy, run.policy_id) for run in section.runs],
        "seed": first_run.seeds.start,
        "games": len(first_run.seeds),
        "rules": first_run.rules.to_dict(),
        "luck": first_run.luck_digest,
        "stopping": stopping and {key: float(value) for key, value in asdict(stopping).items()},
        "gates": _serialize_blocks(section.gates),
    } | ({} if bootstrap_seeds == DEFAULT_BOOTSTRAP_SEEDS else {"bootstrap": bootstrap_seeds})


def _serialize_blocks(blocks: Blocks) -> list[Any]:
    return [asdict(block) if isinstance(block, Table) else block for block in blocks]


def _deserialize_blocks(blocks: list[Any]) -> Blocks:
    return [Table(**block) if isinstance(block, dict) else block for block in blocks]
