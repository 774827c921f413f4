"""A store's vectors on a disk that is full or read-only."""

from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.home.unwritable import read_without_writing
from afterturn.pipeline.recall.embeddings.vector_file import VectorFile
from afterturn.pipeline.store.layout import Layout


class ReadOnlyVectorFile(VectorFile):
    def __init__(self, layout: Layout) -> None:
        self._path = layout.vectors
        with writing_to(self._path):
            self._db = read_without_writing(self._path)
