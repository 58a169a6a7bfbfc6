"""What the reports share: each is one HTML page that needs no other file."""

from __future__ import annotations

import base64
from pathlib import Path

import cv2
import numpy as np

from compgen_ros.core.spans import Span
from compgen_ros.evaluation.outputs import check_replaceable, write_output
from compgen_ros.sources.base import Source


def report_page(folder: Path | None) -> Path | None:
    """The page in a report's folder. Call this before the work, since the page may be refused."""
    if folder is None:
        return None
    check_replaceable(page := folder / 'index.html')
    return page


def write_page(page: Path, template: str, **values: object) -> None:
    """Fill in one of the templates beside this file."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters['percent'] = lambda value, digits=1: f'{value:.{digits}%}'
    templates.globals['short_name'] = short_name
    write_output(page, templates.get_template(template).render(values).encode(errors='replace'))


def short_name(source: Source, span: Span) -> str:
    """An action's name, without the folders above its recording."""
    return Path(source.name).name + ('' if source.is_whole(span) else f' at {span.start:.1f} s')


def address(data: bytes, kind: str) -> str:
    """A URL that holds its own data."""
    return f'data:{kind};base64,{base64.b64encode(data).decode()}'


def jpeg_address(rgb: np.ndarray) -> str:
    """That of a picture."""
    jpeg = cv2.imencode('.jpg', rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return address(jpeg.tobytes(), 'image/jpeg')
