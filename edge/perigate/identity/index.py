"""A gallery's templates in memory, ready to be scored against."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from perigate.bundle import Bundle
from perigate.core.arrays import Floats
from perigate.core.errors import StorageError
from perigate.gallery.store import Gallery
from perigate.identity.calibration import Calibration
from perigate.identity.looks import revisit
from perigate.pipeline import Pipeline
from perigate.recognise.embedding import Embedding
from perigate.recognise.matcher import Matcher
from perigate.recognise.matchers import default_matcher


class Index(ABC):
    """Follows the gallery: a change by any process counts from the next `refresh`."""

    ids: list[str]
    calibration: Calibration

    def __init__(self, bundle: Bundle, gallery: Gallery, matcher: Matcher[Any]) -> None:
        self.gallery, self.matcher, self.bundle = gallery, matcher, bundle
        self._revision: tuple[int, int] | None = None
        self.refresh()

    def refresh(self) -> None:
        if self._revision == self.gallery.revision:
            return
        with self.gallery.transaction(writing=False):
            if self.gallery.setting("bundle") != self.bundle.id:
                raise StorageError(f"{self.gallery.path}: was switched to another bundle meanwhile; start again")
            self._read()
            self.calibration = Calibration.load(self.bundle, self.matcher, self.gallery)
            self._revision = self.gallery.revision

    def scores(self, templates: Sequence[Any]) -> Floats:
        """One person's templates against everyone, straightened, in the order of `ids`."""
        return self._score(templates) if self.ids else np.empty(0)

    @abstractmethod
    def templates_of(self, person: str) -> list[Any]: ...

    @abstractmethod
    def _read(self) -> None: ...

    @abstractmethod
    def _score(self, templates: Sequence[Any]) -> Floats: ...


class TemplateIndex(Index):
    """For the default matcher, whose templates the gallery stores."""

    matcher: Embedding
    _prepared: Floats

    def __init__(self, bundle: Bundle, gallery: Gallery) -> None:
        super().__init__(bundle, gallery, default_matcher(bundle))

    def templates_of(self, person: str) -> list[Floats]:
        return [look.template for look in self.gallery.looks(person)]

    def note_newcomer(self, person: str) -> None:
        """For whoever has just written that person and nothing else. It spares a batch from reading all again."""
        newcomer = self.matcher.prepare(np.sum(self.templates_of(person), axis=0, keepdims=True))
        self._prepared = np.vstack([self._prepared, newcomer]) if self.ids else newcomer
        self.ids = [*self.ids, person]
        self._revision = self.gallery.revision

    def _read(self) -> None:
        self.ids, sums = self.gallery.templates()
        self._prepared = self.matcher.prepare(sums) if self.ids else sums

    def _score(self, templates: Sequence[Floats]) -> Floats:
        probe = self.matcher.prepare(np.sum(templates, axis=0, keepdims=True))
        scores: Floats = self.matcher.score(probe, self._prepared)[0]
        return scores


class CropIndex(Index):
    """For any other matcher, whose templates are made from the stored crops."""

    def __init__(self, bundle: Bundle, gallery: Gallery, matcher: Matcher[Any]) -> None:
        self._pipeline = Pipeline(bundle)
        super().__init__(bundle, gallery, matcher)

    def templates_of(self, person: str) -> list[Any]:
        return [self.matcher.describe(revisit(self._pipeline, look).rois) for look in self.gallery.looks(person)]

    def _read(self) -> None:
        self.ids = self.gallery.templates()[0]
        self._against_all = self.matcher.index([self.templates_of(person) for person in self.ids])

    def _score(self, templates: Sequence[Any]) -> Floats:
        return self.matcher.straighten(self._against_all(templates))
