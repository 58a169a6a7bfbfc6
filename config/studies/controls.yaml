# The paper's finding with its controls, and harder tests, sized for two cores.
# docs/study.md explains the keys.
format: 1
defaults: {train: 2000, validation: 200, constant: 200, heldout: 500, also_heldout: 200}
grids:
  - &paper
    architecture: paper
    vocabulary: [C1-O4-X, C6-O4-X, C1-O9, C6-O9]
    visible: 1
    also_tested_on: [2]
    width: 256
    epochs: 6
    network: {frames: 3, spread: true, frozen_stages: 3, short_run: true}
  - {<<: *paper, vocabulary: C6-O9, visible: 6, also_tested_on: []}
  - <<: *paper
    vocabulary: C6-O9
    visible: 6
    also_tested_on: []
    also_heldout: null
    train: 5000
    epochs: 10
    network: {frames: 4, spread: true, short_run: true}
    tag: all stages
  - &predecessor
    <<: *paper
    architecture: predecessor
    epochs: 20
    network: {frames: 3, spread: true}
  - {<<: *predecessor, vocabulary: C6-O9, visible: 2}
  - {vocabulary: [C6-O9, C6-O9-P], visible: 6, epochs: 15}
  - {vocabulary: C6-O9-A, visible: 6, cluttered: true, epochs: 15}
  - &longer {vocabulary: C6-O9-P, visible: 6, train: 4000, epochs: 30, tag: longer}
  - {<<: *longer, vocabulary: C6-O9-A, cluttered: true}
  - &fewshot
    architecture: fewshot
    vocabulary: C6-O9
    visible: 6
    train: 80  # with the other motions between them, about 100 labels
    validation: 5
    constant: 50
    heldout: 150
    tag: 100 labels
  - {<<: *fewshot, train: 800, tag: 1000 labels}
