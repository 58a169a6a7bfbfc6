"""Draws docs/demo.gif: what caption_image shows while the simulator acts. Run it from the root."""

import contextlib
from collections import deque

from PIL import Image

from compgen_ros.bags import messages
from compgen_ros.language.conditions import curriculum
from compgen_ros.model.captioning import Captioner, Model
from compgen_ros.model.overlay import draw
from compgen_ros.sim.backends import Backend
from compgen_ros.sim.director import Director
from compgen_ros.sim.publishing import tick_messages, topic_types
from compgen_ros.sim.scene import Scene
from compgen_ros.stream.actions import ActionStream
from compgen_ros.stream.notices import Notices

COMMANDS = [
    ('pushed left', 'yellow', 'banana'),
    ('picked up', 'blue', 'cup'),
    ('put down', 'blue', 'cup'),
    ('pushed right', 'red', 'ring'),
]
FRAME_MS, CAPTION_MS = 120, 1600


def main() -> None:
    scene, model = Scene.load(), Model()
    stream, captioner = ActionStream(model.config.stream, Notices()), Captioner(model, Notices())
    inputs = {'joint_states': stream.add_joints, 'camera/image_raw': stream.add_image}
    frames, durations = [], []
    with contextlib.closing(Backend().open_world(scene)) as world:
        director = Director(scene, world, curriculum('V6-C6-O9', 'heldout'), seed=2)
        for tick in director.run(len(COMMANDS), deque(COMMANDS)):
            text = ''
            for topic, data in tick_messages(tick, scene.arm.names, 1, compressed=False):
                if topic in inputs:
                    message = messages.deserialise(data, topic_types(False)[topic])
                    for caption in captioner.captions(inputs[topic](message, tick.time)):
                        text = caption.sentence
            if (text or tick.image is not None) and (frame := stream.peek()):
                frames.append(Image.fromarray(draw(model, frame, text)))
                durations.append(CAPTION_MS if text else FRAME_MS)
    frames[0].save(
        'docs/demo.gif', save_all=True, append_images=frames[1:], duration=durations, loop=0
    )


if __name__ == '__main__':
    main()
