"""The interface that every engine implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

import pyarrow as pa

from tenon.peers.csv_files import CsvFiles
from tenon.peers.graph import Graph, Tables
from tenon.peers.join_tree import JoinTree
from tenon.peers.query import Query

Setup: TypeAlias = dict[str, Any]
JoinFunction: TypeAlias = Callable[[], Any]


class UnsupportedError(Exception):
    """The engine cannot run this join. The message becomes the skip reason."""


class WrongResultError(Exception):
    """Two results of the same query from one engine are inconsistent."""


class GraphJob(NamedTuple):
    graph: Graph
    tree: JoinTree  # for the other engines only
    order_count: int = 1  # of the table orders to time, for Tenon only


@dataclass(frozen=True)
class Job:
    queries: tuple[Query, ...]  # one, unless it was rewritten; they are timed together
    strategy: str
    thread_count: int
    left_rows: int
    right_rows: int
    has_sorted_keys: bool = False
    files: CsvFiles | None = None
    is_chunked: bool = False  # an engine may merge the chunks only inside the timed call
    has_duplicates: bool = False  # in the right keys, which can make it the slower build side
    graph_job: GraphJob | None = None  # replaces `queries`

    @property
    def is_hash_joinable(self) -> bool:
        return all(query.keys or query.bins for query in self.queries)

    @property
    def build_sides(self) -> list[str]:
        """The smaller side, then the larger if it is at most twice as large or keys repeat."""
        sides = ["right", "left"] if self.right_rows <= self.left_rows else ["left", "right"]
        smaller, larger = sorted((self.left_rows, self.right_rows))
        return sides if larger <= 2 * smaller or self.has_duplicates else sides[:1]

    @property
    def csv_setups(self) -> list[Setup]:
        """Reading fields as strings avoids parsing and formatting, but supports only equality."""
        return [{"cells": "text"}] * self.queries[0].is_equi_join + [{"cells": "typed"}]


class Engine(ABC):
    """Runs in a worker process. Only the calls that `prepare` returns are timed."""

    version: ClassVar[str]
    reads_dictionaries: ClassVar[bool] = False  # if False, it receives their integer codes

    def __init__(self, job: Job, setup: Setup) -> None:
        self.job = job
        self.setup = setup

    @classmethod
    def setups(cls, job: Job) -> list[Setup]:
        """Returns the settings to try, with the most likely to be fastest first."""
        return [{}]

    @classmethod
    def list_graph_setups(cls, job: GraphJob) -> list[Setup]:
        """Replaces `setups` for a graph. All of them run on the tables of one `load_tables`."""
        raise UnsupportedError("it is not timed on join graphs")

    @abstractmethod
    def load(self, left: pa.Table, right: pa.Table) -> None:
        """Converts the tables to the engine's own memory format."""

    @abstractmethod
    def prepare(self, query: Query) -> JoinFunction:
        """Returns a function that runs the whole join and returns its result."""

    def prepare_files(self, query: Query, files: CsvFiles) -> JoinFunction:
        """Replaces `load` and `prepare`: returns a function that joins CSV files into one."""
        raise UnsupportedError("it is not timed from file to file")

    def load_tables(self, tables: Tables) -> None:
        """Replaces `load` for a graph."""
        raise NotImplementedError

    def prepare_graph(self, job: GraphJob) -> JoinFunction:
        """Replaces `prepare` for a graph. `self.setup` may have changed since the last call."""
        raise NotImplementedError

    def set_timeout(self, seconds: float | None) -> None:  # noqa: B027
        """Makes later joins raise after `seconds`, if the engine can. It shortens a search."""

    def to_arrow(self, result: Any) -> pa.Table:
        """Converts `result` to a table of the query's output columns, in order."""
        return result

    @property
    def stores_result(self) -> bool:
        return True

    def discard(self, result: Any) -> None:  # noqa: B027
        """Frees a result that reference counting does not free."""
