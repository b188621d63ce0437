"""What `bag` reads from: a stream of ROS 2 records, with an account of every one."""

import abc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Callable, Dict, Generator, Iterator, List

from .storage.records import Channel, Record

Choice = Callable[[str], bool]  # whether a topic is wanted
_BATCH = 8  # records that are read ahead


class Source(abc.ABC):
    """All but `topics` and `size` are whole only after the last record."""

    def __init__(self) -> None:
        self.topics: Dict[str, str] = {}  # each one's type
        self.size = 0  # messages; 0 if that is not known beforehand
        self.channels: List[Channel] = []  # of the wanted topics, also those without messages
        self.recorded_names: Dict[str, str] = {}  # of the topics that had to be renamed
        self.read: Counter = Counter()  # by topic, wanted or not, and usable or not
        self.messages_read = 0
        self.damage: List[str] = []
        self.notes: List[str] = []  # on what is left out or assumed, though nothing is damaged

    def records(self, is_wanted: Choice) -> Generator[Record, None, None]:
        """Every intact message on those topics, read ahead on another thread."""
        source = self._records(is_wanted)
        with ThreadPoolExecutor(1, "read") as pool:
            batch = list(islice(source, _BATCH))
            while batch:
                coming = pool.submit(list, islice(source, _BATCH))
                yield from batch
                batch = coming.result()

    @abc.abstractmethod
    def _records(self, is_wanted: Choice) -> Iterator[Record]:
        """It passes each message to `_count` before it decides anything else."""

    def _count(self, topic: str) -> None:
        self.read[topic] += 1
        self.messages_read += 1
