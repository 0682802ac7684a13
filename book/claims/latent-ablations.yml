# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L2
  section: 1, 3
  claim: The GP's soft labels train a better network than hard ones.
  rule: The same decoded images are trained on with each kind of label, and compared by a paired t-test.
  parts:
    fashion: &ahead
      says: On Fashion-MNIST, soft labels beat hard ones
      data: Fashion-MNIST
      test: exceeds
      paired: true
      repeats: distillation seeds
      measure: the network's accuracy
      unit: "%"
      printed: ahead, with no figure
    mnist: {<<: *ahead, data: MNIST, says: "On MNIST, soft labels beat hard ones"}
- id: L4
  section: 3, Algorithm 1
  claim: Algorithm 1 improves the GP by optimising its points.
  rule: It beats the same run with its points frozen at their start, by a paired t-test.
  note: This claim was split into several statements after its run.
  parts:
    gp: {<<: *ahead, says: "Moved points beat frozen ones", measure: "the GP's accuracy"}
- id: L4b
  section: 3, Algorithm 1, 5
  claim: The points that Algorithm 1 optimises train a better network.
  rule: They beat those of the same run with its points frozen at their start, by a paired t-test.
  parts:
    network: {<<: *ahead, says: "Moved points beat frozen ones"}
- id: L17
  section: "6.2"
  claim: Training the autoencoder for long hurts the GP.
  rule: The GP on the book's usual autoencoder beats the GP on its longest-trained one, by a paired t-test.
  figures: {epochs: 750}
  parts:
    hurts: {<<: *ahead, says: "The shorter training gives the better GP", measure: "the GP's accuracy"}
