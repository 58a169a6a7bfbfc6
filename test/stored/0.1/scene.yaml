# Another robot, to practise on: seven joints, another camera, other words, pauses in mid-action
# and a return home. These sections replace those of ../scene.yaml.
format: 1
rate: 30

camera: {size: [640, 480], rate: 15, position: [1.75, 0.55, 1.75], yaw: 203, tilt: 32, fov: 68}

motion:
  speed: [0.4, 0.6]
  rest: [1.9, 2.3]
  pause: [0.3, 0.8]
  return_home: true
  nothing: 0.15

arm:
  base: [0, 0, 0.75]
  home: [0.55, 0, 1.15]
  tilt: [[0.25, 0.6, 0.95, 1.35], [-15, 0, 5, 50]]
  joints:
    - {name: shoulder_pan, axis: z, length: 0.36, radius: 0.065, rest: 0}
    - {name: shoulder_lift, axis: y, length: 0.25, radius: 0.055, rest: 15}
    - {name: upper_arm_roll, axis: z, length: 0.3, radius: 0.05, rest: 0}
    - {name: elbow, axis: y, length: 0.24, radius: 0.048, rest: 95}
    - {name: forearm_roll, axis: z, length: 0.42, radius: 0.04, rest: 0}
    - {name: wrist_flex, axis: y, length: 0.08, radius: 0.038, rest: 70}
    - {name: wrist_roll, axis: z, length: 0.05, radius: 0.032, rest: 0}
  colour: [0.9, 0.45, 0.1]
  gripper: {opening: 0.19, finger: [0.03, 0.014, 0.14], colour: [0.15, 0.15, 0.17]}

wording:
  template: '{action} {object}'
  words:
    picked up: lifted the
    put down: set down the
    pushed left: slid aside the
    pushed right: shoved over the
    football: ball
    cup: coffee mug
    pylon: traffic cone
    ring: hoop
