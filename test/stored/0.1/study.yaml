defaults:
  constant: 1
  epochs: 1
  heldout: 2
  pretrained: false
  train: 5
  validation: 1
format: 1
grids:
- architecture: paper
  visible: 1
  vocabulary: C1-O4-X
  width: 64
