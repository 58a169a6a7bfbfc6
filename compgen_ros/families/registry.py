"""The table of model families: the only place outside their folders that names them."""

from compgen_ros.core.errors import CompgenError
from compgen_ros.families.base import Family
from compgen_ros.families.fewshot.family import FewshotFamily
from compgen_ros.families.focus.family import FocusFamily
from compgen_ros.families.paper.family import PaperFamily
from compgen_ros.families.paper.settings import PREDECESSOR

DEFAULT = FocusFamily()
PUBLISHED = PaperFamily()
"""The baseline for speed, and the one that the authors' checkpoints become."""
FEWSHOT = FewshotFamily()
"""The one that can be fitted again after each new label."""

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (DEFAULT, PUBLISHED, FEWSHOT, PaperFamily('predecessor', **PREDECESSOR))
}


def family_named(name: str) -> Family:
    """Look up the `architecture` of a model folder or a job."""
    if name not in FAMILIES:
        raise CompgenError(
            f'The architecture "{name}" is not one of {", ".join(FAMILIES)}. If a newer release '
            'made the model, update compgen_ros.'
        )
    return FAMILIES[name]
