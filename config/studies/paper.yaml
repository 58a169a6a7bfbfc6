# The paper's Table 1 by its own protocol. Each of the 24 cells needs a GPU, or days on a CPU.
format: 1
defaults: {train: 5000, validation: 2500, constant: 2000, heldout: 2000, epochs: 20, batch_size: 16}
grids:
  - architecture: paper
    joints: [true, false]
    visible: [1, 2, 6]
    vocabulary: [C1-O4-X, C6-O4-X, C1-O9, C6-O9]
    also_tested_on: [1, 2, 3, 4, 5, 6]
# For --cluster slurm: the arguments of submitit's update_parameters.
slurm: {timeout_min: 1440, gpus_per_node: 1, cpus_per_task: 8, mem_gb: 16}
