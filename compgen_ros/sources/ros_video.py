"""Decodes the packets of a video topic, such as H.264 or H.265, in order."""

from __future__ import annotations

import functools
import re
from typing import Any

import av
import cv2
import numpy as np

from compgen_ros.core.frames import MAX_PIXELS, check_size
from compgen_ros.core.notices import Notices
from compgen_ros.core.observations import ImageObservation
from compgen_ros.sources.h264 import FrameCounter
from compgen_ros.sources.ros_images import TO_RGB
from compgen_ros.sources.video_pictures import to_rgb

_CODECS = {'h264': r'[hx]\.?264|avc', 'hevc': r'[hx]\.?265|hevc', 'libdav1d': 'av1', 'vp9': 'vp9'}
_LONGEST_DELAY = 16  # packets by which a decoder's output may lag


@functools.lru_cache(maxsize=64)
def decoder_name(description: str) -> str | None:
    """FFmpeg's decoder for a message's `format` or `encoding`: a codec's name or an encoder's."""
    first = description.lower().split(';')[0]
    return next((name for name, pattern in _CODECS.items() if re.search(pattern, first)), None)


def _luma_encoding(description: str) -> str:
    """The encoding of a mono or Bayer image that is sent in the luma plane, with zeros as chroma.

    ffmpeg_image_transport names the codec, its pixel format, the encoder's input and the camera's.
    """
    sent = re.match(r'[^;]*;(?:yuv420p|nv12);(mono8|bayer_\w{4}8)(;bayer_\w{4}8)?', description)
    return (sent[2] or sent[1]).lstrip(';') if sent else ''


class VideoDecoder:
    """One topic's decoder. Each image gets the times of the packet that held it."""

    def __init__(self, description: str, camera: int, notices: Notices) -> None:
        self._name, self._luma = decoder_name(description) or '', _luma_encoding(description)
        self._camera, self._notices = camera, notices
        self._codec: Any = av.CodecContext.create(self._name, 'r')
        self._codec.thread_count = 1  # more threads would delay each image
        self._codec.options = {'max_pixels': str(MAX_PIXELS)}
        self._counter = FrameCounter()
        self._times: dict[int, tuple[float, float]] = {}
        self._packets, self._started = 0, False

    def add(self, data: bytes, stamp: float, received: float) -> list[ImageObservation]:
        """Take a packet, and return the images that it completes."""
        if not data:  # which would end the stream
            return []
        if self._name == 'h264' and self._counter.follows_loss(data) and self._started:
            self._report_loss('may be smeared')
        packet = av.Packet(data)
        packet.pts = self._packets = self._packets + 1
        self._times[self._packets] = stamp, received
        images = self._decode(packet)
        if self._times.pop(self._packets - _LONGEST_DELAY, None):
            self._report_undecoded()
        return images

    def close(self) -> list[ImageObservation]:
        """The images that the decoder still holds."""
        images = self._decode(None)
        if self._times:
            self._report_undecoded()
        return images

    def _decode(self, packet: av.Packet | None) -> list[ImageObservation]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:  # told as a packet without an image
            return []
        images = []
        for frame in frames:
            if frame.is_corrupt or not (times := self._times.pop(frame.pts, None)):
                continue
            if not self._started:
                if any(number < frame.pts for number in self._times):
                    self._report_undecoded()
                self._times = {n: kept for n, kept in self._times.items() if n > frame.pts}
            self._started = True
            decode = functools.partial(_rgb, frame, self._luma)
            images.append(ImageObservation(*times, decode, self._camera))
        return images

    def _report_undecoded(self) -> None:
        if self._started:
            self._report_loss('are skipped')
        else:
            self._notices.report(
                'video start',
                'The video began between key frames, and is skipped up to the next one. If none '
                'comes, have the encoder repeat key frames with their parameter sets.',
            )

    def _report_loss(self, effect: str) -> None:
        self._notices.report(
            'video loss',
            f'A video packet was lost or damaged, so images up to the next key frame {effect}. '
            'Send the video reliably, or with key frames more often.',
        )


def _rgb(frame: Any, luma: str) -> np.ndarray:
    if luma not in TO_RGB:
        return to_rgb(frame)
    check_size(frame.width, frame.height)
    rows = np.frombuffer(frame.planes[0], np.uint8).reshape(-1, frame.planes[0].line_size)
    return cv2.cvtColor(rows[: frame.height, : frame.width], TO_RGB[luma])
