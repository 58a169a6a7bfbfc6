"""One time line for streams whose stamps may be zero, stuck, on different clocks, or start over."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation, JointObservation, Observation

_RESTART = 1.0  # a step back of more seconds than this is a restart, not a reordering
_GAP_AFTER_RESTART = 10.0
_OTHER_CLOCK = 5.0  # one stamp this far off is on another clock
_BACKLOG = 12.0  # unless the clocks have agreed before: then up to this much is a delay
_LONGEST_LATENCY = 1.0  # of a camera that works
_CLOSE = 0.25  # stamps this near to the arrival times agree with them
_MAX_AGE = 0.2
_STUCK = 0.3  # seconds for which one stamp may be repeated
_FAULTS = 3  # recent stamps that must be senseless before arrival times take over


@dataclass
class _Stamps:
    """How one stream's stamps have behaved."""

    offsets: deque[float] = field(default_factory=lambda: deque(maxlen=10))
    """How far recent stamps lay ahead of the arrival times."""
    faults: deque[bool] = field(default_factory=lambda: deque(maxlen=20))
    last: tuple[float, float, float] = (-math.inf, -math.inf, -math.inf)
    """The latest stamp, when it first arrived, and the leader's time then."""
    agreed: bool = False
    fits: bool | None = None
    correction: float = 0.0
    """Is taken off the stamps."""
    delay: float = 0.0
    """An offset that is known to be no fault of the stamps."""


class Timebase:
    """Follows the stamps of one leading stream, and places other messages beside it.

    The publisher of the first joint leads or, without joints, the first camera. The time is the
    leader's stamp plus `shift`, which grows at a restart so that time never returns to where it
    was. `restarts` counts the breaks in the time line. `clock` is that of `Mounting`.
    """

    def __init__(self, joints: Sequence[str], notices: Notices, clock: str = 'auto') -> None:
        self._joints, self._clock = joints, clock
        self.now: float | None = None
        self.shift = 0.0
        self.restarts = 0
        self._notices = notices
        self._received = 0.0
        self._unstamped = self._senseless = False
        self._leader = _Stamps()
        self._advances = self._repeats = 0
        self._followers: defaultdict[str, _Stamps] = defaultdict(_Stamps)

    @property
    def stamps_suffice(self) -> bool:
        """Whether the streams have been seen to share a clock, so that no arrival time counts."""
        if self._clock != 'auto':
            return self._clock == 'stamps'
        followers = self._followers.values()
        agreed = any(f.agreed for f in followers) and all(f.fits for f in followers)
        return agreed and not (self._unstamped or self._senseless)

    def place(self, message: Observation) -> float | None:
        """A message's time. None for other joints than ours, and until the leader has begun."""
        stamp, received = message.stamp, message.received
        if self._clock == 'arrival':
            stamp = received
        if isinstance(message, JointObservation):
            if not (ours := [name for name in self._joints if name in message.names]):
                return None
            if ours[0] == self._joints[0]:
                return self._lead(stamp, received, 'joints')
            return self._assist(stamp, received, f'states of {min(ours)}')
        if not isinstance(message, ImageObservation):
            return self._follow(stamp, received, 'action_done messages')
        if self._joints or message.camera:
            return self._follow(stamp, received, _camera_name(message.camera))
        return self._lead(stamp, received, 'images')

    def arrival(self, received: float) -> float | None:
        """The time of a message without a stamp, judged by when it arrived."""
        if self.now is None:
            return None
        return self.now + min(max(received - self._received, 0), _MAX_AGE)

    def doubts(self, cameras: int) -> dict[int, float]:
        """By how much the stamps of some cameras, still in use, keep missing the arrival times."""
        doubts = {}
        for camera in range(cameras):
            stamps = self._followers.get(_camera_name(camera))
            if not (stamps and stamps.fits and len(offsets := stamps.offsets) > 1):
                continue
            if min(offsets) - stamps.delay > _CLOSE or max(offsets) - stamps.delay < -_CLOSE:
                doubts[camera] = statistics.median(offsets)
        return doubts

    def resolve(self, camera: int, stamps_are_off: bool | None) -> float:
        """Settle one of the `doubts`, and return what is taken off its times from now on.

        Without evidence, stamps that have agreed before are kept, as are those that a slow camera
        or slow joint states would explain.
        """
        stamps = self._followers[name := _camera_name(camera)]
        offset = statistics.median(stamps.offsets)
        if stamps_are_off is None:
            stamp, received, _ = stamps.last
            late = abs(offset) < _LONGEST_LATENCY and (offset < 0 or abs(received - stamp) < _CLOSE)
            stamps_are_off = not stamps.agreed and not late
        stamps.agreed, stamps.delay = True, 0.0 if stamps_are_off else offset
        if not stamps_are_off:
            return 0.0
        stamps.correction += offset
        stamps.offsets.clear()
        self._report_offset(name, stamps.correction)
        return offset

    def _lead(self, stamp: float, received: float, name: str) -> float | None:
        was_unstamped, self._unstamped = self._unstamped, stamp == 0
        if stamp == 0:
            if not was_unstamped:
                return None  # a simulator's very first stamp is rightly zero
            self._report_useless(name, 'are zero')
            stamp = received
        elif self._clock == 'auto' and self._leader_is_senseless(stamp, received):
            self._report_useless(name, 'do not advance with time')
            stamp = received
        if self.now is not None and stamp + self.shift < self.now - _RESTART:
            back = self.now - stamp - self.shift
            self.shift += round(back) + _GAP_AFTER_RESTART
            self._restart()
            self._notices.report(
                'restart',
                f'The stamps of the {name} went back by {back:.1f} s, as when a bag loops or a '
                f'simulator restarts. Starting afresh; in a bag, times from here on are given as '
                f'stamp + {self.shift:.0f} s. If this goes on, two publishers differ in clock.',
            )
        return self._reach(stamp + self.shift, received)

    def _assist(self, stamp: float, received: float, name: str) -> float | None:
        """The time of a message from a further publisher of the leading stream, as a gripper's."""
        if (arrival := self._elapsed(received)) is None:
            return None
        if stamp and self._clock != 'auto':
            return self._reach(stamp + self.shift, received)
        stamps, offset = self._followers[name], stamp + self.shift - arrival
        if stamps.fits is None or received - self._received <= _CLOSE:
            stamps.offsets.append(offset)
            near = min(map(abs, stamps.offsets)) < _CLOSE
            stamps.fits = stamp != 0 and near and abs(offset) < _OTHER_CLOCK
        if stamps.fits and abs(offset) < _BACKLOG:
            return self._reach(stamp + self.shift, received)
        if stamp == 0:
            self._report_useless(name, 'are zero')
        elif len(stamps.offsets) == stamps.offsets.maxlen:
            self._report_offset(name, offset)
        return arrival

    def _follow(self, stamp: float, received: float, name: str) -> float | None:
        """The time of another stream's message: its stamp if that fits, else its arrival."""
        if (arrival := self._elapsed(received)) is None:
            return None
        if stamp and self._clock != 'auto':
            return stamp + self.shift
        stamps = self._followers[name]
        if stamp == 0 or self._is_senseless(stamps, stamp, received):
            self._report_useless(name, 'do not advance with time' if stamp else 'are zero')
            stamps.fits = False
            stamps.offsets.clear()
            return arrival
        time = stamp + self.shift - stamps.correction
        offset, offsets = time - arrival, stamps.offsets
        fits = abs(offset) < (_BACKLOG if stamps.agreed else _OTHER_CLOCK)
        if not 0 <= received - self._received <= _CLOSE:  # a silent leader says nothing of clocks
            return time if fits or (stamps.fits and offset > 0) else arrival
        offsets.append(offset)
        stamps.fits = fits
        stamps.agreed |= len(offsets) > 1 and max(abs(offsets[-1]), abs(offsets[-2])) < _CLOSE
        if len(offsets) == offsets.maxlen and min(map(abs, offsets)) > _LONGEST_LATENCY:
            if not fits:
                self._report_offset(name, offset)
            elif stamps.agreed:
                self._notices.report(
                    'delay',
                    f'The {name} have drifted {offset:+.1f} s from the joints, and are still '
                    'matched by stamp, unless the images show that a clock has jumped.',
                )
        return time if fits else arrival

    def _reach(self, time: float, received: float) -> float:
        self.now, self._received = time if self.now is None else max(time, self.now), received
        return time

    def _restart(self) -> None:
        self.restarts += 1
        self._followers.clear()

    def _elapsed(self, received: float) -> float | None:
        """As `arrival`, but time goes on through a silence of the leader."""
        age = received - self._received
        return self.arrival(received) if self.now is None or 0 <= age < _RESTART else self.now + age

    def _leader_is_senseless(self, stamp: float, received: float) -> bool:
        """Whether the stamps stand still from the start, or keep jumping back."""
        stamps, was = self._leader, self._senseless
        (before, since, _), young = stamps.last, self._advances < 5
        self._repeats += 1
        if not 0 <= stamp - before < 1e-3:
            stamps.last, self._repeats = (stamp, received, 0.0), 0
            stamps.faults.append(stamp < before - _CLOSE / 2 and received > since)
            self._advances += 1
            if sum(stamps.faults) >= _FAULTS:
                self._senseless = True
            elif was and len(stamps.faults) == stamps.faults.maxlen and not any(stamps.faults):
                self._senseless = False
        elif received - since > _STUCK and self._repeats > 1 and (young or was):
            # Later on, it would be a simulator's pause.
            stamps.faults.append(True)
            self._senseless = True
        if self._senseless != was:
            self._restart()
            if self._advances < 50:  # so early, the time line can begin anew
                self.now, self.shift = None, 0.0
        return self._senseless

    def _is_senseless(self, stamps: _Stamps, stamp: float, received: float) -> bool:
        """Whether stamps keep standing still or going back while the leader's time goes on."""
        before, since, then = stamps.last
        now = self.now or 0.0
        if received > since + 0.01 and now > then:
            stamps.faults.append(stamp < before + 1e-3)
            stamps.last = stamp, received, now
        return sum(stamps.faults) >= _FAULTS

    def _report_offset(self, name: str, offset: float) -> None:
        self._notices.report(
            'clock offset',
            f'The stamps of the {name} are {offset:+.1f} s from those of the joints, so '
            'arrival times are used. Give all publishers one clock, and the same use_sim_time. '
            'If the stamps are right, set clock (--clock) to stamps.',
        )

    def _report_useless(self, name: str, fault: str) -> None:
        self._notices.report(
            f'unstamped {name}',
            f'The stamps of the {name} {fault}, so arrival times are used. '
            'Set header.stamp in the publisher.',
        )


def _camera_name(camera: int) -> str:
    return f'images of camera {camera + 1}' if camera else 'images'
