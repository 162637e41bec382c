"""From recordings to a dataset.

`selection` picks the pairs worth keeping, `splits` says where each belongs, `encoding` makes the
files, and `journal` adds them to the dataset so that an interruption loses nothing.
"""

from rgbir_perception.data.extraction.extract import Outcome, extract
from rgbir_perception.data.extraction.journal import Journal, open_journal
from rgbir_perception.data.extraction.selection import Skip
from rgbir_perception.data.extraction.splits import Splitting

__all__ = ["Journal", "Outcome", "Skip", "Splitting", "extract", "open_journal"]
