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
  completion: learned
  whole_up_to: 0.0
network: {crop: 72, enlarged: 80, hidden: 64, frames: 16, sure_from: 0.99, partials: true, failures: true,
  outcome_lstm: true}
temperature: 0.707
joint_ranges:
- [-1.274, 1.293]
- [-0.376, 1.379]
- [0.399, 2.658]
- [-0.207, 0.184]
- [0.356, 1.376]
- [-3.379, 2.488]
view:
  least_similarity: 0.572
  red_minus_blue: [-1.8, -2.0, -2.0, -1.7, 27.9, 70.2, 69.7, 28.4, 56.3, 63.9, 63.5, 56.4]
