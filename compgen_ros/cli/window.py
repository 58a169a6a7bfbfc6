"""The demo's live view, where there is a display."""

import logging
import os
import sys
from collections.abc import Callable

import cv2
import numpy as np

_log = logging.getLogger(__name__)


def open_window(on_close: Callable[[], None]) -> Callable[[np.ndarray], None] | None:
    """Return a function that shows an RGB frame, or None if no window can be had."""
    if sys.platform == 'linux' and not os.environ.get('DISPLAY'):
        return None
    try:
        import tkinter

        root = tkinter.Tk()
    except Exception as error:  # no Tk (ImportError), or no way to the display (TclError)
        _log.warning('warning: no live view (%s). It needs python3-tk and a display.', error)
        return None
    root.title('compgen_ros')
    root.protocol('WM_DELETE_WINDOW', on_close)
    photo = tkinter.PhotoImage()
    tkinter.Label(root, image=photo, borderwidth=0).pack()

    def show(rgb: np.ndarray) -> None:
        large = cv2.resize(rgb, None, fx=2, fy=2)
        header = f'P6 {large.shape[1]} {large.shape[0]} 255 '.encode()
        photo.configure(data=header + large.tobytes(), format='PPM')
        root.update()

    return show
