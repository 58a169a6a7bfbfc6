format: 1
architecture: focus
vocabulary:
  format: 1
  slots:
  - name: action
    kind: motion
    words: [put down, picked up, pushed left, pushed right]
  - name: colour
    kind: appearance
    words: [red, green, blue, yellow, white, brown]
  - name: object
    kind: appearance
    words: [apple, banana, cup, football, book, pylon, bottle, star, ring]
stream:
  joints: [joint1, joint2, joint3, joint4, joint5, joint6]
  size: [398, 224]
  rate: 5.0
  detection: {settle: 0.5, joint_threshold: 0.015, image_threshold: 0.002, min_duration: 0.4, max_duration: 30}
  completion: motion
  flip: false
network: {crop: 48, enlarged: 64, hidden: 64, frames: 6}
temperature: 0.667
joint_ranges:
- [-1.287, 1.288]
- [-0.335, 1.222]
- [0.617, 2.618]
- [-0.175, 0.177]
- [0.38, 1.408]
- [-3.368, 2.744]
least_likeness: 0.572
