"""From undecoded frames to results: everything that depends on time, and nothing of ROS."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rgbir_perception.core.diagnosis import diagnose
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND, Camera, Frame, Message, Pair
from rgbir_perception.core.health import Inspector
from rgbir_perception.core.monitor import Monitor
from rgbir_perception.core.pairing import Pairer, pair_recording
from rgbir_perception.core.rig import Basis
from rgbir_perception.core.status import DETECTING, FUSING, Diagnosis, Link, Status, Withheld
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.core.timeline import FOREIGN_CLOCK
from rgbir_perception.inference.detecting_lookout import DetectingLookout
from rgbir_perception.inference.fuser import Fuser
from rgbir_perception.inference.lookout import Lookout, Sighting
from rgbir_perception.inference.result import Result

if TYPE_CHECKING:
    from rgbir_perception.inference.aligner import Aligner
    from rgbir_perception.inference.detector import Detector


class Pipeline:
    """Live, two threads share it, and the first never waits for decoding or the network:

        pipeline.offer("rgb", message, stamp, frame_id)   # for each message
        pipeline.tick()                                   # every 20 to 50 ms
        pipeline.diagnose(links, image_topics)            # whenever wanted

        while (pair := pipeline.take()) is not None:      # the worker, until `close`
            publish(pipeline.process(pair))

    `clock` gives integer nanoseconds. For a recording, use `run` instead. The calibration is the
    model's, unless an `aligner` looks after it. With a `Fuser`, results have no boxes, and
    `draw_fused` makes a picture of one.
    """

    def __init__(
        self,
        model: Detector | Fuser,
        settings: PipelineSettings | None = None,
        clock: Callable[[], int] = time.time_ns,
        aligner: Aligner | None = None,
    ) -> None:
        settings = settings or PipelineSettings()
        if not isinstance(model, Fuser) and (camera := model.spec.only_camera):
            settings = settings.requiring(camera)  # Without it, the network is blind.
        self.settings = settings
        self.wording = FUSING if isinstance(model, Fuser) else DETECTING
        self._clock = clock
        # Only the worker touches these.
        self._inspector = Inspector(settings.rgb, settings.thermal)
        self._lookout = (
            Lookout(model, model.scaling, settings, aligner)
            if isinstance(model, Fuser)
            else DetectingLookout(model, settings, aligner)
        )
        # The lock guards the rest.
        self._lock = threading.Condition()
        self._pairer = Pairer(settings.sync)
        self._monitor = Monitor(self._pairer.timeline)
        self._newest: Pair | None = None
        self._closed = False
        self.tick()

    def offer(self, camera: Camera, message: Message, stamp: int, frame_id: str = "") -> None:
        """Takes an `Image`, a `CompressedImage` or an array, which must not change afterwards."""
        with self._lock:
            frame = Frame(camera, message, stamp, self._clock(), frame_id)
            pairs = self._pairer.add(frame)
            self._monitor.note_arrival(frame)
            self._queue(pairs)

    def offer_match(self, rgb: Message, thermal: Message) -> None:
        """With `sync.policy: message_filters`: pairs two messages that `offer` has been given."""
        with self._lock:
            self._queue(self._pairer.match(rgb, thermal))

    def tick(self) -> None:
        """Lets frames go on whose partner is overdue."""
        with self._lock:
            self._queue(self._pairer.advance(self._clock()))

    def take(self, timeout: float | None = None) -> Pair | None:
        """Waits for the newest pair. None once closed, or after `timeout` real seconds."""
        with self._lock:
            self._lock.wait_for(lambda: self._newest or self._closed, timeout)
            pair, self._newest = self._newest, None
            return None if self._closed else pair

    def process(self, pair: Pair) -> Result:
        """Decodes and detects. Bad frames and bad model output give a withheld result."""
        return self._process(pair, live=True)

    def catch_up(self) -> None:
        """Optional, once a result is out: does now what would delay the next one."""
        self._lookout.catch_up()

    def run(self, frames: Iterable[Frame]) -> Iterator[Result]:
        """A result for every pair of a recording: none is dropped, and none is too old.

        Bad model output, or a calibration for images of another shape, raises `RgbirError`. The
        clock is not used, nor is `status` kept.
        """
        for pair in pair_recording(frames, self.settings.sync):
            result = self._process(pair, live=False)
            if result.lineup.basis is Basis.REFUSED:
                raise RgbirError(result.lineup.reason)
            yield result

    def close(self) -> None:
        """Ends `take`. The model is its owner's to close."""
        with self._lock:
            self._closed, self._newest = True, None
            self._lock.notify_all()

    def status(self) -> Status:
        with self._lock:
            self.tick()
            return replace(self._monitor.status(self._clock()), lineup=self._lookout.lineup)

    def diagnose(
        self, links: Mapping[Camera, Link] | None = None, image_topics: Sequence[str] = ()
    ) -> Diagnosis:
        return diagnose(self.status(), self.settings, links, image_topics, self.wording)

    def _queue(self, pairs: list[Pair]) -> None:
        if self._newest and self._newest.epoch != self._pairer.timeline.epoch:
            self._newest = None
        for pair in pairs:
            self._monitor.note_pair(pair)
            self._monitor.dropped += self._newest is not None
            self._newest = pair
            self._lock.notify()

    def _process(self, pair: Pair, *, live: bool) -> Result:
        arrivals = [frame.arrival for frame in pair.frames]
        now = self._clock if live else lambda: max(arrivals)
        taken, started = now(), time.perf_counter()
        views = self._inspector.inspect(pair)
        with self._lock:  # Before the network runs, so that blindness is known at once.
            self._monitor.note_views(views, taken)
        decoded = time.perf_counter()
        fault = ""
        try:
            sighting = self._lookout.look(pair, views)
        except RgbirError as error:
            if not live:
                raise
            sighting, fault = Sighting(withheld=Withheld.MODEL), str(error)
        detected = time.perf_counter()
        with self._lock:
            age = max(0, now() - _moment(pair)) / SECOND
            if live and pair.epoch != self._pairer.timeline.epoch:
                sighting = sighting.without_outputs(Withheld.TIME_JUMP)
            elif live and not fault and 0 < self.settings.max_age < age:
                sighting = sighting.without_outputs(Withheld.TOO_OLD)
            self._monitor.note_result(age, sighting.withheld, fault)
            dropped = self._monitor.dropped
        return Result(
            pair=pair,
            views=views,
            **sighting._asdict(),
            lineup=self._lookout.lineup,
            age=age,
            wait_time=max(0, taken - min(arrivals)) / SECOND,
            decode_time=decoded - started,
            detect_time=detected - decoded,
            dropped=dropped,
        )


def _moment(pair: Pair) -> int:
    """When the pair was taken, on our clock: by its stamp, unless that cannot be on our clock."""
    arrival = pair.frames[0].arrival
    return pair.time if 0 <= arrival - pair.time <= FOREIGN_CLOCK else arrival
