"""Small networks that say where in the image the hand works: (x, y), in half widths."""

import torch
from torch import Tensor, nn


class JointFeatures(nn.Module):
    """Standardised sines, cosines and velocities, so that a full turn changes nothing."""

    mean: Tensor
    scale: Tensor

    def __init__(self, joints: int) -> None:
        super().__init__()
        self.joints = joints
        self.register_buffer('mean', torch.zeros(3 * joints))
        self.register_buffer('scale', torch.ones(3 * joints))

    def _expand(self, state: Tensor) -> Tensor:
        angles = state[..., : self.joints]
        return torch.cat([angles.sin(), angles.cos(), state[..., self.joints :]], -1)

    def fit(self, states: Tensor) -> None:
        """Take the mean and the scale from joint states (N, 2 * joints)."""
        features = self._expand(states)
        self.mean.copy_(features.mean(0))
        # The floor keeps a joint that never moved from amplifying its noise.
        self.scale.copy_(1 / features.std(0).clamp(min=0.02))

    def forward(self, state: Tensor) -> Tensor:
        return ((self._expand(state) - self.mean) * self.scale).clamp(-6, 6)


class JointLocator(nn.Module):
    """From joint states (N, 2 * joints). It holds for one camera pose."""

    def __init__(self, joints: int) -> None:
        super().__init__()
        self.features = JointFeatures(joints)
        self.layers = nn.Sequential(
            nn.Linear(3 * joints, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU(), nn.Linear(96, 2)
        )

    def forward(self, state: Tensor) -> Tensor:
        return 0.3 * self.layers(self.features(state))


class ImageLocator(nn.Module):
    """From thumbnails (N, height, width, 3): the centre of mass of a learned heat map."""

    places: Tensor

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, 16, 4, 2, 1), nn.GroupNorm(4, 16), nn.ReLU()]
        for reach in (1, 2, 4, 1):
            layers += [nn.Conv2d(16, 16, 3, 1, reach, reach), nn.GroupNorm(4, 16), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(16, 1, 1))
        x, y = (
            (2 * torch.arange(side // 2) + 1 - side / 2) / (width / 2) for side in (width, height)
        )
        self.register_buffer('places', torch.stack(torch.meshgrid(x, y, indexing='xy'), -1))

    def forward(self, thumbnails: Tensor) -> Tensor:
        heat = self.layers(thumbnails.permute(0, 3, 1, 2).float() / 128)
        return (3 * heat).flatten(1).softmax(1) @ self.places.flatten(0, 1)
