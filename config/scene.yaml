# The simulated scene, after the paper's, at a third of its scale. Metres, degrees, seconds.
# The camera looks along -x, so +y is to its right. A pair such as [0.35, 0.5] under `motion` or
# `look` is a range that is drawn from anew for each action. Parts are described in formats/scene.py.
format: 1
rate: 20  # control steps and joint states per second

camera: {size: [398, 224], rate: 5, position: [2.0, 0, 1.55], yaw: 180, tilt: 25, fov: 70}

table:
  centre: [0.5, 0, 0.75]  # of the top surface
  size: [1.1, 1.6]
  area: [[0.26, 0.97], [-0.7, 0.7]]  # where objects are placed, in x and y

look:
  light_azimuth: [-80, 80]
  light_elevation: [25, 80]
  ambient: [0.28, 0.75]
  diffuse: [0.3, 0.7]
  specular: [0, 0.3]
  table: [[0.6, 0.44, 0.22], [0.85, 0.68, 0.42]]
  floor: [[0.55, 0.55, 0.52], [0.85, 0.83, 0.8]]
  wall: [[0.7, 0.7, 0.72], [1, 1, 1]]
  camera_shift: 0.015
  camera_turn: 0.6

motion:
  speed: [0.35, 0.55]
  rest: [0.9, 1.3]  # between actions
  pause: null  # a halt in mid-action
  return_home: false
  nothing: 0.2  # share of motions that handle no object
  fumble: 0.04  # share of attempts that fail, because the object lies elsewhere or slips

fluent:  # with --pace fluent, in place of `rest` and `pause` above
  tempo: [0.5, 2]  # multiplies `speed`
  pausing: 0.5  # halts per action, on average
  pause: [0.2, 1.5]
  joint_noise: 0.002  # standard deviation of a reading, in radians
  joint_lag: [0.02, 0.08]  # by which readings trail the arm; drawn once for a run

arm:
  base: [0, 0, 0.75]
  home: [0.7, 0, 1.1]  # of the fingertips
  # The hand's outward tilt (second row) by its distance from the base (first row).
  tilt: [[0.25, 0.6, 0.95, 1.35], [-15, 0, 5, 50]]
  # Each link extends along its own z axis; `rest` is the angle that the solver starts from.
  joints:
    - {name: joint1, axis: z, length: 0.31, radius: 0.06, rest: 0}
    - {name: joint2, axis: y, length: 0.6, radius: 0.05, rest: 20}
    - {name: joint3, axis: y, length: 0.2, radius: 0.046, rest: 85}
    - {name: joint4, axis: z, length: 0.38, radius: 0.038, rest: 0}
    - {name: joint5, axis: y, length: 0.07, radius: 0.036, rest: 75}
    - {name: joint6, axis: z, length: 0.04, radius: 0.03, rest: 0}
  colour: [0.22, 0.22, 0.24]
  gripper: {opening: 0.19, finger: [0.03, 0.012, 0.14], colour: [0.45, 0.46, 0.5]}

colours:
  red: [0.95, 0, 0]
  green: [0, 0.95, 0]
  blue: [0, 0, 0.95]
  yellow: [0.85, 0.85, 0]
  white: [0.95, 0.95, 0.95]
  brown: [0.5, 0.2, 0]

# `body` takes the object's colour and collides as its convex hull; `trim` keeps its own colour.
# `lying` is the chance that the object starts on its side.
objects:
  apple:
    body:
      - lathe: [[0, 0.008], [0.025, 0], [0.048, 0.016], [0.064, 0.05], [0.067, 0.08],
                [0.054, 0.11], [0.03, 0.12], [0, 0.106]]
    trim_colour: [0.1, 0.35, 0.05]
    trim:
      - {tube: [[0, 0, 0.1], [0.002, 0, 0.13], [0.008, 0, 0.15]], radii: [0.005, 0.005, 0.005]}
      - tube: [[0, 0, 0.125], [-0.012, 0.012, 0.142], [-0.024, 0.024, 0.152], [-0.036, 0.036, 0.155]]
        radii: [0.002, 0.013, 0.011, 0.001]
  banana:
    body:
      - tube: [[-0.095, 0.052, 0], [-0.08, 0.026, 0], [-0.045, 0.003, 0], [0, -0.006, 0],
               [0.045, 0.003, 0], [0.08, 0.026, 0], [0.095, 0.052, 0]]
        radii: [0.008, 0.018, 0.023, 0.024, 0.023, 0.018, 0.008]
    trim_colour: [0.16, 0.1, 0.04]
    trim:
      - {tube: [[0.094, 0.05, 0], [0.1, 0.074, 0]], radii: [0.008, 0.006]}
      - {tube: [[-0.094, 0.05, 0], [-0.098, 0.06, 0]], radii: [0.008, 0.005]}
  cup:
    lying: 0.15
    body:
      - lathe: [[0, 0], [0.042, 0], [0.054, 0.115], [0.047, 0.115], [0.037, 0.01], [0, 0.01]]
      - tube: [[0.048, 0, 0.095], [0.078, 0, 0.096], [0.092, 0, 0.072], [0.08, 0, 0.04],
               [0.042, 0, 0.025]]
        radii: [0.008, 0.008, 0.008, 0.008, 0.008]
  football:
    body:
      - {sphere: 0.075}
    trim_colour: [0.04, 0.04, 0.04]
    trim:
      - {spots: 0.075}
  book:
    body:
      - {box: [0.125, 0.17, 0.007], at: [0, 0, 0.0195]}
      - {box: [0.125, 0.17, 0.007], at: [0, 0, -0.0195]}
      - {box: [0.008, 0.17, 0.046], at: [-0.06, 0, 0]}
    trim_colour: [0.88, 0.86, 0.76]
    trim:
      - {box: [0.115, 0.162, 0.032]}
      - {box: [0.07, 0.022, 0.048], at: [0.004, 0.04, 0]}
  pylon:
    lying: 0.15
    body:
      - {box: [0.125, 0.125, 0.014], at: [0, 0, 0.007]}
      - lathe: [[0, 0.014], [0.052, 0.014], [0.011, 0.21], [0, 0.21]]
    trim_colour: [0.8, 0.8, 0.84]
    trim:
      - lathe: [[0.0442, 0.06], [0.038, 0.09]]
      - lathe: [[0.0296, 0.13], [0.0238, 0.158]]
  bottle:
    lying: 0.3
    body:
      - lathe: [[0, 0], [0.034, 0], [0.035, 0.115], [0.028, 0.138], [0.014, 0.16], [0.012, 0.205],
                [0, 0.205]]
    trim_colour: [0.72, 0.68, 0.62]
    trim:
      - lathe: [[0.0362, 0.04], [0.0365, 0.085]]
      - lathe: [[0.015, 0.197], [0.015, 0.213], [0, 0.213]]
  star:
    body:
      - {star: [0.09, 0.04, 0.036]}
  ring:
    body:
      - {torus: [0.06, 0.018]}
