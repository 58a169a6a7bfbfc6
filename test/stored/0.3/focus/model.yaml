format: 2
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
  cameras: []
  detection: {settle: 0.5, joint_threshold: 0.015, image_threshold: 0.002, min_duration: 0.4, max_duration: 30.0}
  completion: motion
  whole_up_to: 0.0
network: {crop: 64, enlarged: 80, hidden: 64, frames: 16, failures: true, outcome_lstm: true}
temperature: 0.749
joint_ranges:
- [-1.257, 1.309]
- [-0.417, 1.305]
- [0.634, 2.652]
- [-0.177, 0.238]
- [0.366, 1.435]
- [-3.528, 2.435]
view:
  least_similarity: 0.571
  red_minus_blue: [-3.9, -3.7, -4.2, -3.8, 25.2, 69.1, 66.4, 26.9, 53.0, 58.5, 59.3, 54.0]
