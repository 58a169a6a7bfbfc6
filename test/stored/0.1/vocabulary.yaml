# A sentence is one entry from each slot, in this order. `motion` words are told by how the arm
# moves, `appearance` words by what it handles.
format: 1
slots:
  - name: verb
    kind: motion
    words: [lifted the, set down the, slid aside the, shoved over the]
  - name: thing
    kind: appearance
    words: [apple, banana, coffee mug, ball, book, traffic cone, bottle, star, hoop]
