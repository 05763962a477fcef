"""Sends questions about conflicts to the workers, in batches."""

from collections.abc import Callable, Sequence

from workbench.model.report import Progress
from workbench.workers.batching import all_of_them, batches
from workbench.workers.conflicts import Answer, ConflictQuestion, Examine
from workbench.workers.pool import Pool

_BATCH = 400


async def ask(
    pool: Pool,
    questions: list[ConflictQuestion],
    jurisdictions: tuple[str, ...] | None,
    timeout: float,
    tell: Callable[[Progress], None],
) -> list[Answer]:
    done = 0

    async def run(batch: Sequence[ConflictQuestion]) -> list[Answer]:
        nonlocal done
        answers = await pool.run(Examine([*batch], jurisdictions), timeout)
        done += len(batch)
        tell(Progress("Looking for conflicts", done, len(questions)))
        return answers

    return [answer for answers in await all_of_them(map(run, batches(questions, _BATCH))) for answer in answers]
