format: 1
slots:
- name: action
  kind: motion
  words:
  - put down
  - picked up
  - pushed left
  - pushed right
- name: colour
  kind: appearance
  words:
  - red
  - green
  - blue
  - yellow
  - white
  - brown
- name: object
  kind: appearance
  words:
  - apple
  - banana
  - cup
  - football
  - book
  - pylon
  - bottle
  - star
  - ring
